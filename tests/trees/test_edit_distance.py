import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pt2pc_ray import PartTree, tree_edit_distance
from pt2pc_ray.metrics import hierinsseg_score
from tests.support.reference import reference
from tests.support.strategies import shuffled, trees


def test_the_published_distances_and_score():
    expected = json.loads(reference("conformance/metrics.json").read_text())
    true, predicted = (
        [PartTree.load(reference(f"data/pt2pc_samples/data-{n}.{kind}.json")) for n in range(10)]
        for kind in ("gt", "pred")
    )
    assert [tree_edit_distance(a, b) for a, b in zip(true, predicted)] == expected["tree_edit_distance"]
    assert [[tree_edit_distance(a, b) for b in true] for a in true] == expected["tree_edit_distance_gt_to_gt"]
    assert hierinsseg_score(true, predicted) == pytest.approx(expected["hierinsseg_score"], abs=1e-6)


def test_ties_break_in_ascending_order():
    a, b = (reference(f"data/structurenet/chair_hier/{id}.json") for id in (37319, 42885))
    assert tree_edit_distance(a, b) == 9


def test_by_hand():
    assert tree_edit_distance("chair(base(leg*4), seat)", "stool(base(leg*3), back(bar*2))") == 1 + 1 + 3


@given(trees(), trees(), st.randoms())
def test_child_order_never_matters(a, b, random):
    assert tree_edit_distance(a, shuffled(a, random)) == 0
    assert (
        abs(a.size - b.size) <= tree_edit_distance(a, b) == tree_edit_distance(shuffled(a, random), shuffled(b, random))
    )

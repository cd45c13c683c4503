import pytest
from hypothesis import given

from pt2pc_ray import InputError, PartTree
from pt2pc_ray.trees.completion import Usage
from pt2pc_ray.trees.flat import FlatTrees
from pt2pc_ray.trees.labels import Vocabulary
from tests.support.strategies import trees

COUNTS = {
    "chair(arm(rest)*2, base(regular(leg*4)), seat(board))": 5,
    "chair(base(star(column, set(leg*5))), seat(board))": 2,
}
LABELS = sorted({node.path for text in COUNTS for node in PartTree.parse(text).nodes})
USAGE = Usage(LABELS, COUNTS)


@pytest.mark.parametrize(
    ("typed", "full"),
    [
        ("chair(board, leg*4)", "chair(seat(board), base(regular(leg*4)))"),
        ("chair(star/leg*5, star/column)", "chair(base(star(set(leg*5), column)))"),
        ("chair(base(star(column)), set/leg*3)", "chair(base(star(column, set(leg*3))))"),
        ("chair(rest*2)", "chair(arm(rest)*2)"),
        ("chair(arm(rest*2))", "chair(arm(rest*2))"),
        ("leg", "chair(base(regular(leg)))"),
    ],
)
def test_levels_are_filled_in(typed, full):
    assert USAGE.complete(PartTree.parse(typed)).text == full


@given(trees())
def test_a_full_tree_is_left_alone(tree):
    assert Usage({node.path for node in tree.nodes}, {tree.text: 1}).complete(tree) == tree


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("chair(board, legg*4)", "column 14: unknown label 'legg' under 'chair'. Did you mean 'leg'"),
        ("chair(seat(leg))", "'leg' can't be under 'chair/seat'"),
        ("chair(arm*2, rest)", "must be written inside it"),
    ],
)
def test_errors_point_at_the_place(typed, message):
    with pytest.raises(InputError, match=message):
        USAGE.complete(PartTree.parse(typed))


def test_unseen_combinations_are_named():
    assert USAGE.unseen(PartTree.parse(next(iter(COUNTS)))) == []
    assert "regular(leg*3)" in USAGE.unseen(USAGE.complete(PartTree.parse("chair(leg*3, board)")))


def test_an_eleventh_child_is_refused():
    with pytest.raises(InputError, match=r"has 11 children.*at most 10"):
        Vocabulary(LABELS).check(USAGE.complete(PartTree.parse("chair(leg*11)")))


@given(trees(), trees())
def test_a_flat_batch_keeps_every_leaf_under_its_own_path(a, b):
    paths = sorted({node.path for node in a.nodes + b.nodes})
    flat = FlatTrees.of([a, b], Vocabulary(paths))
    assert [paths[flat.label[node] - 1] for node in flat.leaf_node] == a.leaf_paths + b.leaf_paths
    above = 0
    for before, size in zip(flat.level_sizes, flat.level_sizes[1:]):
        for node in range(above + before, above + before + size):
            assert paths[flat.label[node] - 1].rsplit("/", 1)[0] == paths[flat.label[above + flat.parent[node]] - 1]
        above += before

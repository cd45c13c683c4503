import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pt2pc_ray import InputError, PartTree
from tests.support.reference import reference
from tests.support.strategies import shuffled, trees

CLEAN = PartTree.parse("chair(chair_back(back_surface), chair_base(leg*2))")


@given(trees())
def test_printing_then_parsing_gives_the_same_tree(tree):
    assert PartTree.parse(tree.text).to_json() == tree.to_json()
    assert PartTree.parse(json.dumps(tree.to_json())).to_json() == tree.to_json()


@given(trees(), st.randoms())
def test_the_key_ignores_child_order(tree, random):
    other = shuffled(tree, random)
    assert other.key == tree.key
    assert other.canonical == tree.canonical


@given(st.text("ab_(),*/ 0129-\n{[", max_size=30))
def test_any_text_is_a_tree_or_a_clear_error(text):
    try:
        tree = PartTree.parse(text)
    except InputError as error:
        assert str(error).startswith("tree")
    else:
        assert PartTree.parse(tree.text) == tree


@pytest.mark.parametrize(
    "text",
    [
        "Chair ( Chair Back(back-surface), chair_base(leg, leg,), )",
        "ｃｈａｉｒ（chair_back(back_surface)，chair_base(leg*2))",
        "chair(chair_back/back_surface,\r\n chair_base/leg, chair_base/leg)",
        "chair(chair_back(back_surface)*1, chair_base*1(leg × 2))",
        '\ufeff[{"Name": "CHAIR", "id": 3, "children": [{"label": "chair back", "children": [{"name": "Back-Surface", '
        '"children": null}]}, {"label": "chair_base", "children": [{"label": "leg", "children": []}, '
        '{"label": "leg"}]}]}]',
    ],
)
def test_trees_as_people_write_them(text, tmp_path):
    file = tmp_path / "ma chaise é.json"
    file.write_bytes(text.encode())
    assert PartTree.of(text) == PartTree.of(str(file)) == CLEAN


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("chair(leg*4", r"column 12: expected ',' or '\)'"),
        ("chair(leg*0)", "count of 1 or more"),
        ("chair(,)", "column 7: expected a label"),
        ("chair*2", "one root"),
        ('{"label": "chair",}', "broken JSON at line 1"),
        ('{"children": []}', "no 'label'"),
        ('{"label": "chair", "childs": [{"label": "leg"}]}', "Did you mean 'children'"),
        ("a(b(c*999)*999)", "more nodes than the limit"),
        pytest.param("a(" * 10_000, "deeper than the limit", id="typed-deep"),
        pytest.param('{"label": "a", "children": [' * 10_000 + "]}" * 10_000, "deeper than the limit", id="json-deep"),
    ],
)
def test_errors_name_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        PartTree.parse(text)


def test_a_missing_file_is_not_taken_for_a_label():
    with pytest.raises(InputError, match=r"chiar\.json: No such file"):
        PartTree.of("chiar.json")


def test_instance_ids_count_identical_subtrees_only():
    tree = PartTree.parse("c(arm(a, b), arm(a), arm(b, a), leg*2)")
    assert [node.instance for node in tree.nodes if node.parent == 0] == [0, 0, 1, 0, 1]


def test_instance_ids_are_the_authors():
    def ids(node):
        return [node.get("group_ins_id", 0), *(n for child in node.get("children", ()) for n in ids(child))]

    for file in sorted(reference("data/pt2pc_samples").glob("*.gt.json")):
        assert [node.instance for node in PartTree.load(file).nodes] == ids(json.loads(file.read_text()))

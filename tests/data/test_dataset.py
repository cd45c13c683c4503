import json
import shutil
from collections import Counter

import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pt2pc_ray import InputError, PartTree
from pt2pc_ray.config.prepare import PrepareConfig
from pt2pc_ray.data import record, splits, synthetic
from pt2pc_ray.data.dataset import Dataset
from pt2pc_ray.data.preparation import Preparation
from pt2pc_ray.data.shape import part_shape
from pt2pc_ray.store.location import Location
from pt2pc_ray.trees.labels import read_label_list
from tests.support import layouts
from tests.support.here import prepare_here
from tests.support.reference import reference
from tests.support.strategies import trees


@given(st.lists(trees(), min_size=2, max_size=3))
def test_records_survive_arrow_even_when_sliced(forest):
    rng = np.random.default_rng(0)
    shapes = [part_shape(str(n), None, tree, rng.random((tree.leaf_count, 5, 3))) for n, tree in enumerate(forest)]
    for before, after in zip(shapes[1:], record.from_table(record.to_table(shapes).slice(1)), strict=True):
        assert (before.id, before.tree) == (after.id, after.tree)
        for name in ("parts", "points", "point_leaves"):
            np.testing.assert_array_equal(getattr(before, name), getattr(after, name))


def test_sibling_order_in_the_source_does_not_matter():
    parts = np.random.default_rng(0).random((5, 20, 3)) + np.arange(5)[:, None, None]
    a = part_shape("", None, PartTree.parse("c(arm(x, y), seat, arm(x, y))"), parts)
    b = part_shape("", None, PartTree.parse("c(seat, arm(y, x), arm(x, y))"), parts[[2, 4, 3, 0, 1]])
    assert a.tree == b.tree
    np.testing.assert_array_equal(a.parts, b.parts)


@given(st.lists(st.integers(0, 30), min_size=1, max_size=120), st.integers(0, 9))
def test_splits_never_share_a_tree(sizes, seed):
    forest = {str(id): PartTree("c", (PartTree("leg"),) * (1 + n)) for id, n in enumerate(sizes)}
    split = splits.assign(forest, {}, None, seed)
    held = [{forest[id] for id in ids} for ids in split.values()]
    assert sum(map(len, held)) == len(set(forest.values())) and sum(map(len, split.values())) == len(forest)
    assert split["train"] and abs(len(held[2]) - len(set(sizes)) / 4) <= 1
    counts = Counter(forest[id] for id in split["train"] + split["val"])
    assert max(counts[forest[id]] for id in split["train"]) == max(counts.values())


def test_a_users_lists_and_no_validation(tmp_path):
    layouts.write(tmp_path / "lists" / "train.txt", "\n".join(map(str, range(100, 118))))
    layouts.write(tmp_path / "lists" / "test.txt", "118\n119")
    dataset = prepare_here(layouts.boxes(tmp_path / "in", 20), tmp_path / "out", splits=tmp_path / "lists", val_share=0)
    assert [len(ids) for ids in dataset.manifest.splits.values()] == [18, 0, 2]


def test_pyarrow_reads_a_data_set_unaided(chairs):
    table = pq.read_table(f"{chairs.folder}/shards")
    assert table.schema.equals(record.SCHEMA) and len(table) == 60


def test_an_interrupted_prepare_continues_to_the_same_content(chairs, tmp_path):
    plan = Preparation("synthetic", Location.of(tmp_path), PrepareConfig(count=60))
    plan.begin()[3].write(plan.out)
    with pytest.raises(InputError, match="unfinished"):
        Dataset(tmp_path)
    assert len(plan.begin()) == len(plan.chunks) - 1
    assert prepare_here("synthetic", tmp_path, count=60).manifest.content_hash == chairs.manifest.content_hash


def test_another_data_set_or_anything_else_is_never_overwritten(chairs, tmp_path):
    with pytest.raises(InputError, match="seed was 0, now 1"):
        prepare_here("synthetic", chairs.folder, count=60, seed=1)
    (tmp_path / "thesis.tex").write_text("mine")
    with pytest.raises(InputError, match=r"holds thesis\.tex"):
        prepare_here("synthetic", tmp_path, count=4)


@pytest.mark.parametrize("damage", [lambda data: data[:-100], lambda data: data[:90_000] + b"\0" * 8 + data[90_008:]])
def test_a_damaged_shard_is_named(chairs, tmp_path, damage):
    shard = shutil.copytree(chairs.folder.path, tmp_path / "copy") / "shards" / "00000.parquet"
    shard.write_bytes(damage(shard.read_bytes()))
    with pytest.raises(InputError, match=r"00000\.parquet is damaged"):
        Dataset(tmp_path / "copy").shapes("train")


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "dataset.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match=r"format version 99.*Upgrade"):
        Dataset(tmp_path)


def test_credentials_never_reach_a_manifest():
    with pytest.raises(InputError, match="credentials") as caught:
        Location.of("s3://key:hunter2@bucket/run")
    assert "hunter2" not in str(caught.value)


def made(category, n):
    return [synthetic.make(category, np.random.default_rng(seed)) for seed in range(n)]


@pytest.mark.parametrize("category", synthetic.MAKERS)
def test_synthetic_furniture_varies_in_tree_and_under_one_tree(category):
    shapes = made(category, 250)
    (commonest, _), *others = Counter(shape.tree for shape in shapes).most_common()
    assert len(others) > 90
    assert np.std([shape.clouds[0].mean(0) for shape in shapes if shape.tree == commonest], axis=0).max() > 0.01
    assert max(len(node.tree.children) for shape in shapes for node in shape.tree.nodes) <= 10


@pytest.mark.parametrize(
    ("category", "file"), [("chair", "Chair"), ("table", "Table"), ("cabinet", "StorageFurniture"), ("lamp", "Lamp")]
)
def test_synthetic_labels_are_partnets(category, file):
    labels = read_label_list(reference(f"data/part_semantics/{file}.txt"))
    assert {node.path for shape in made(category, 100) for node in shape.tree.nodes} <= set(labels)

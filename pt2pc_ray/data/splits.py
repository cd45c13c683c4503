"""Splitting by tree, so that test and validation trees are unseen in training."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from pt2pc_ray.config.files import read_text
from pt2pc_ray.data.manifest import SPLITS
from pt2pc_ray.trees.tree import PartTree

TEST_SHARE = 0.25
VAL_SHARE = 0.15
_SUFFIXES = (".json", ".npz", ".npy", ".ply", ".pts", ".xyz", ".obj", ".off")


def read_split_lists(folder: Path) -> dict[str, list[str]]:
    """Ids by split, for each list that is there."""
    files = {file.name.lower(): file for file in folder.glob("*.[tT][xX][tT]")}
    found = {}
    for split in SPLITS:
        if file := files.get(f"{split}.txt") or files.get(f"{split}_no_other_less_than_10_parts.txt"):
            lines = (line.strip() for line in read_text(file).splitlines())
            found[split] = [_bare(line) for line in lines if line and not line.startswith("#")]
    return found


def _bare(name: str) -> str:
    return name.rsplit(".", 1)[0] if name.lower().endswith(_SUFFIXES) else name


def assign(
    trees: Mapping[str, PartTree | None], given: Mapping[str, str], val_share: float | None, seed: int
) -> dict[str, list[str]]:
    """Ids by split, in the order of `trees`. A shape with no tree is a group of its own."""
    rng, split = np.random.default_rng(seed), dict(given)
    if not given:
        groups = _groups(trees, rng)
        held_out = min(round(TEST_SHARE * len(groups)), len(groups) - 1)
        split = {id: "test" if n < held_out else "train" for n, ids in enumerate(groups) for id in ids}
    if val_share is None:
        val_share = 0 if "val" in split.values() else VAL_SHARE
    train = {id: tree for id, tree in trees.items() if split[id] == "train"}
    split |= dict.fromkeys(_validation(train, val_share, rng), "val")
    return {name: [id for id in trees if split[id] == name] for name in SPLITS}


def _groups(trees: Mapping[str, PartTree | None], rng: np.random.Generator) -> list[list[str]]:
    by_tree = defaultdict(list)
    for id, tree in trees.items():
        by_tree[tree.text if tree else id].append(id)
    names = sorted(by_tree)
    return [by_tree[names[n]] for n in rng.permutation(len(names))]


def _validation(train: Mapping[str, PartTree | None], share: float, rng: np.random.Generator) -> list[str]:
    """Random trees, but not the commonest twentieth, nor one with a label's last training example."""
    groups, wanted = _groups(train, rng), round(share * len(train))
    labels = [{node.path for node in tree.nodes} if (tree := train[ids[0]]) else set() for ids in groups]
    holders = Counter(path for paths in labels for path in paths)
    commonest = set(sorted(range(len(groups)), key=lambda n: -len(groups[n]))[: 1 + len(groups) // 20])
    chosen: list[str] = []
    for n, ids in enumerate(groups):
        if n not in commonest and len(chosen) + len(ids) <= wanted and all(holders[p] > 1 for p in labels[n]):
            chosen += ids
            holders.subtract(labels[n])
    return chosen

"""Many trees as index arrays, so that a network takes one step a depth level for all of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pt2pc_ray.trees.labels import Vocabulary
from pt2pc_ray.trees.tree import PartTree


@dataclass(frozen=True)
class FlatTrees:
    """Nodes are ordered by depth, then by tree, then depth first; so level 0 is the roots, in order."""

    level_sizes: list[int]
    label: np.ndarray  # [nodes]
    instance: np.ndarray  # [nodes]
    parent: np.ndarray  # [nodes], an index into the level above
    leaf_node: np.ndarray  # [leaves], tree after tree, depth first
    leaf_offsets: np.ndarray  # [trees + 1]

    @staticmethod
    def of(trees: Sequence[PartTree], vocabulary: Vocabulary) -> "FlatTrees":
        encoded = [vocabulary.encode(tree) for tree in trees]
        sizes = np.array([len(rows) for rows in encoded])
        label, instance, parent, depth, is_leaf = np.concatenate(encoded).T
        order = np.argsort(depth, kind="stable")
        position = np.empty_like(order)
        position[order] = np.arange(len(order))
        level_sizes = np.bincount(depth)
        within_level = position - (np.cumsum(level_sizes) - level_sizes)[depth]
        parent = within_level[np.maximum(parent, 0) + np.repeat(np.cumsum(sizes) - sizes, sizes)]
        return FlatTrees(
            level_sizes.tolist(), label[order], instance[order], parent[order], position[is_leaf == 1],
            np.cumsum([0, *(tree.leaf_count for tree in trees)]),
        )  # fmt: skip

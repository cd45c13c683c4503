"""One real shape, as readers make it and objectives read it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pt2pc_ray.trees.tree import PartTree

PART_POINTS = 1000
SHAPE_POINTS = 2048
# No mirror plane of furniture holds this direction, so it ranks left against right and front against back.
_SKEW = np.array([1.0, 0.6, 0.37])


@dataclass(frozen=True)
class Shape:
    id: str
    category: str | None
    points: np.ndarray  # [2048, 3]
    tree: PartTree | None = None
    parts: np.ndarray | None = None  # [leaves, points, 3]; each part's points are in random order
    point_leaves: np.ndarray | None = None  # [2048]


def part_shape(id: str, category: str | None, tree: PartTree, parts: Sequence[np.ndarray]) -> Shape:
    """A shape with its siblings in canonical order, and interchangeable ones ordered by position."""
    from pt2pc_ray.ops.cpu.farthest import farthest

    stacked = np.stack(parts).astype(np.float32)
    rank = stacked.mean(1) @ _SKEW

    def leaf_order(node: PartTree, first: int) -> list[int]:
        below = [(child.key, leaf_order(child, leaf)) for child, leaf in node.children_at(first)]
        below.sort(key=lambda child: (child[0], rank[child[1]].mean()))
        return [leaf for _, leaves in below for leaf in leaves] or [first]

    stacked = stacked[leaf_order(tree, 0)]
    picks = farthest(stacked.reshape(-1, 3), SHAPE_POINTS)
    leaves = (picks // stacked.shape[1]).astype(np.int16)
    return Shape(id, category, stacked.reshape(-1, 3)[picks], tree.canonical, stacked, leaves)

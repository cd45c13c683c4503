"""Two cheap checks that set scores miss: whether parts obey the tree, and whether the noise moves them."""

import numpy as np

from pt2pc_ray.metrics.parts import match_parts
from pt2pc_ray.trees.tree import PartTree


def placement_error(tree: PartTree, generated: np.ndarray, real: np.ndarray) -> float:
    """The mean distance from a generated part's centre to its real counterpart's, for parts [leaves, points, 3]."""
    cost = np.linalg.norm(generated.mean(1)[:, None] - real.mean(1), axis=-1)
    return float(cost[match_parts(tree, cost)].mean())


def spread(first: np.ndarray, second: np.ndarray) -> float:
    """The mean distance between each part's centres under two noises."""
    return float(np.linalg.norm(first.mean(1) - second.mean(1), axis=-1).mean())

"""The tree edit distance behind the HierInsSeg score."""

from functools import lru_cache

import numpy as np
from scipy.optimize import linear_sum_assignment

from pt2pc_ray.trees.tree import PartTree, TreeLike


def tree_edit_distance(condition: TreeLike, other: TreeLike) -> int:
    """Nodes left unmatched by a top-down Hungarian match within each label. Roots always match.

    The match ignores what the unmatched will cost, so ties matter: both trees are put in canonical
    order first, which makes the result independent of the order given.
    """
    return _distance(PartTree.of(condition).canonical, PartTree.of(other).canonical)


@lru_cache(maxsize=50_000)
def _distance(a: PartTree, b: PartTree) -> int:
    total = 0
    for label in {child.label for child in a.children + b.children}:
        rows = [child for child in a.children if child.label == label]
        columns = [child for child in b.children if child.label == label]
        total += sum(child.size for child in rows + columns)
        if rows and columns:
            cost = np.array([[_distance(row, column) for column in columns] for row in rows])
            for i, j in zip(*linear_sum_assignment(cost)):
                total += int(cost[i, j]) - rows[i].size - columns[j].size
    return total

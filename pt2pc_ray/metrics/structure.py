"""The HierInsSeg score, from trees that a segmentation predicted."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from pt2pc_ray.errors import InputError
from pt2pc_ray.trees.edit_distance import tree_edit_distance
from pt2pc_ray.trees.tree import PartTree


def hierinsseg_score(conditions: Sequence[PartTree], predicted: Sequence[PartTree]) -> float:
    """Edit distance over the condition's node count: the mean for each distinct tree, then over trees."""
    if len(conditions) != len(predicted) or not conditions:
        raise InputError(f"Expected a predicted tree for each condition, got {len(predicted)} for {len(conditions)}.")
    by_tree = defaultdict(list)
    for condition, tree in zip(conditions, predicted):
        by_tree[condition.key].append(tree_edit_distance(condition, tree) / condition.size)
    return float(np.mean([np.mean(errors) for errors in by_tree.values()]))

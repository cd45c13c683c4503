"""Choosing a subtree, and choosing noise, for edits."""

import re

import numpy as np

from pt2pc_ray.config.files import plain_name
from pt2pc_ray.errors import InputError, suggestion
from pt2pc_ray.trees.tree import PartTree

CANDIDATES = 32


def select(tree: PartTree, subtree: str) -> np.ndarray:
    """[leaves] flags. `subtree` is a label or the end of a path, for all such nodes; `leg.2` is the third."""
    numbered = re.fullmatch(r"(.*)\.(\d+)", subtree.strip())
    ending = "/" + "/".join(map(plain_name, (numbered[1] if numbered else subtree).split("/")))
    nodes = [node for node in tree.nodes if f"/{node.path}".endswith(ending)]
    if not nodes:
        labels = {node.tree.label for node in tree.nodes}
        raise InputError(f"'{subtree}' is not in {tree}.{suggestion(ending.rsplit('/', 1)[-1], labels)}")
    if numbered and int(numbered[2]) >= len(nodes):
        raise InputError(f"'{subtree}': the tree has {len(nodes)} of '{numbered[1]}', numbered from 0.")
    chosen = np.zeros(tree.leaf_count, bool)
    for node in [nodes[int(numbered[2])]] if numbered else nodes:
        chosen[node.leaves] = True
    return chosen


def best_fit(candidates: np.ndarray, kept: np.ndarray) -> int:
    """The candidate [candidates, leaves, points, 3] whose kept parts lie nearest the originals.

    A candidate that is the original itself would change nothing, so it loses.
    """
    error = np.square(candidates - kept).sum((1, 2, 3))
    return int(np.where(error > 1e-8, error, np.inf).argmin())


def arc(start: np.ndarray, end: np.ndarray, steps: int) -> np.ndarray:
    """[steps, width]. Unlike a straight line, every point of it is as likely a noise as its ends."""
    angle = np.linspace(0, np.pi / 2, steps)[:, None]
    return (
        (np.cos(angle) * start + np.sin(angle) * end).astype(np.float32)
        if (start != end).any()
        else np.tile(start, (steps, 1))
    )

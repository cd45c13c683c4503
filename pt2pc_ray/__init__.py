"""Part trees in, 3D point clouds out: PT2PC, its baselines, its metrics and PDGN, on Ray."""

from typing import TYPE_CHECKING

from pt2pc_ray.lazy import exports

if TYPE_CHECKING:
    from pt2pc_ray import metrics, ops
    from pt2pc_ray.cluster.evaluating import evaluate
    from pt2pc_ray.cluster.preparing import prepare
    from pt2pc_ray.cluster.sweeping import sweep
    from pt2pc_ray.cluster.training import train
    from pt2pc_ray.errors import InputError, RunError
    from pt2pc_ray.runs.loading import load
    from pt2pc_ray.trees.edit_distance import tree_edit_distance
    from pt2pc_ray.trees.tree import PartTree

__all__ = [
    "InputError", "PartTree", "RunError", "evaluate", "load", "metrics", "ops", "prepare", "sweep", "train",
    "tree_edit_distance",
]  # fmt: skip
__getattr__ = exports(
    __name__,
    {
        "InputError": "errors",
        "PartTree": "trees.tree",
        "RunError": "errors",
        "evaluate": "cluster.evaluating",
        "load": "runs.loading",
        "metrics": "metrics",
        "ops": "ops",
        "prepare": "cluster.preparing",
        "sweep": "cluster.sweeping",
        "train": "cluster.training",
        "tree_edit_distance": "trees.edit_distance",
    },
)

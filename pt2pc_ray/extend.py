"""Everything that a model of your own is built from, under names that stay put."""

from pt2pc_ray.data.manifest import DataFacts
from pt2pc_ray.data.shape import Shape
from pt2pc_ray.models.base import Generator, Network
from pt2pc_ray.models.tree_layers import TreeBatch
from pt2pc_ray.runs.checkpoints import Progress
from pt2pc_ray.training.batch import Batch
from pt2pc_ray.training.objective import Losses, Objective, Update

__all__ = [
    "Batch",
    "DataFacts",
    "Generator",
    "Losses",
    "Network",
    "Objective",
    "Progress",
    "Shape",
    "TreeBatch",
    "Update",
]

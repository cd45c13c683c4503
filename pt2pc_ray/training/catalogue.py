"""The objective that trains each built-in model."""

from pt2pc_ray.training.objective import Objective
from pt2pc_ray.training.pdgn import Pdgn
from pt2pc_ray.training.scorers import HierInsSegObjective, PointNetObjective
from pt2pc_ray.training.tree_gan import BPart, BWhole, Pt2pc, Pt2pcStructOnly

OBJECTIVES: dict[str, type[Objective]] = {
    "pt2pc": Pt2pc,
    "pt2pc-struct-only": Pt2pcStructOnly,
    "b-part": BPart,
    "b-whole": BWhole,
    "pdgn": Pdgn,
    "pointnet": PointNetObjective,
    "hierinsseg": HierInsSegObjective,
}

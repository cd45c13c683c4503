"""The network that each built-in model publishes."""

from pt2pc_ray.models.base import Network
from pt2pc_ray.models.baselines import WholeGenerator
from pt2pc_ray.models.hierinsseg import HierInsSeg
from pt2pc_ray.models.pdgn import PdgnGenerator
from pt2pc_ray.models.pointnet import PointNet
from pt2pc_ray.models.pt2pc import PartGenerator

NETWORKS: dict[str, type[Network]] = {
    "pt2pc": PartGenerator,
    "pt2pc-struct-only": PartGenerator,
    "b-part": PartGenerator,
    "b-whole": WholeGenerator,
    "pdgn": PdgnGenerator,
    "pointnet": PointNet,
    "hierinsseg": HierInsSeg,
}

"""Pure functions from shapes to scores."""

from pt2pc_ray.metrics.frechet import frechet_distance
from pt2pc_ray.metrics.occupancy import jsd
from pt2pc_ray.metrics.parts import (
    part_coverage,
    part_distance,
    part_diversity,
    shape_coverage,
    shape_diversity,
)
from pt2pc_ray.metrics.placement import placement_error, spread
from pt2pc_ray.metrics.sets import copy_ratio, set_scores, to_unit_box
from pt2pc_ray.metrics.structure import hierinsseg_score

__all__ = [
    "copy_ratio", "frechet_distance", "hierinsseg_score", "jsd", "part_coverage", "part_distance", "part_diversity",
    "placement_error", "set_scores", "shape_coverage", "shape_diversity", "spread", "to_unit_box",
]  # fmt: skip

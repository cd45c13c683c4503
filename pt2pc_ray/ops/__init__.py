"""Geometry ops. Each has a portable torch form, and kernels for the devices where one is faster."""

from typing import TYPE_CHECKING

from pt2pc_ray.lazy import exports

if TYPE_CHECKING:
    from pt2pc_ray.ops.chamfer_distance import chamfer
    from pt2pc_ray.ops.earth_movers import emd
    from pt2pc_ray.ops.farthest import farthest_points

__all__ = ["chamfer", "emd", "farthest_points"]
__getattr__ = exports(__name__, {"chamfer": "chamfer_distance", "emd": "earth_movers", "farthest_points": "farthest"})

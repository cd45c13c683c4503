"""Farthest-point sampling: start at index 0, and take the first index on a tie."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from pt2pc_ray.errors import InputError
from pt2pc_ray.ops.backend import array, as_clouds, backend, like, to_device
from pt2pc_ray.ops.cpu import farthest as cpu


def farthest_points(points: Any, n: int) -> Any:
    """Indices of `n` points of each cloud. Once a cloud runs out of distinct points, index 0 repeats."""
    if n < 1:
        raise InputError(f"n should be at least 1, not {n}.")
    return like(farthest_batched(as_clouds(points, "points"), n), points)


def farthest_batched(clouds: Tensor, n: int) -> Tensor:
    """[batch, n] indices into each of `clouds` [batch, points, 3]."""
    return farthest_ragged(clouds.reshape(-1, 3), np.arange(len(clouds) + 1) * clouds.shape[1], n)


def farthest_ragged(points: Tensor, offsets: np.ndarray, n: int) -> Tensor:
    """[clouds, n] indices into each cloud `points[offsets[i]:offsets[i + 1]]`."""
    match backend(points):
        case "numba":
            return torch.from_numpy(cpu.farthest_ragged(array(points), offsets, n))
        case "triton":
            from pt2pc_ray.ops.gpu import farthest as gpu

            return gpu.farthest_ragged(points.detach(), offsets, n)
        case _:
            return _portable(points.detach(), offsets, n)


def _portable(points: Tensor, offsets: np.ndarray, n: int) -> Tensor:
    sizes = np.diff(offsets)[:, None]
    column = np.arange(sizes.max())
    # Short clouds are filled up with their first point, which is at distance 0 from the start.
    rows = to_device(offsets[:-1, None] + np.where(column < sizes, column, 0), points.device)
    xyz = points[rows].permute(2, 0, 1).contiguous()  # [3, clouds, longest]
    nearest = torch.full_like(xyz[0], torch.inf)
    picks = [rows.new_zeros(len(rows), 1)]
    for _ in range(n - 1):
        x, y, z = (xyz - xyz.gather(2, picks[-1].expand(3, -1, -1))).square()
        nearest = torch.minimum(nearest, x + y + z)
        picks.append(nearest.argmax(1, keepdim=True))
    return torch.cat(picks, 1)

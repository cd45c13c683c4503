"""Ragged farthest-point sampling: a program a cloud, so that all of its serial steps are one launch."""

import numpy as np
import torch
import triton
import triton.language as tl
from torch import Tensor

from pt2pc_ray.ops.backend import to_device


@triton.jit
def farthest_kernel(
    points: tl.tensor, offsets: tl.tensor, nearest: tl.tensor, picks: tl.tensor, n: tl.tensor, BLOCK: tl.constexpr
) -> None:
    cloud = tl.program_id(0)
    start = tl.load(offsets + cloud)
    size = (tl.load(offsets + cloud + 1) - start).to(tl.int32)
    points, nearest, picks = points + 3 * start, nearest + start, picks + cloud.to(tl.int64) * n
    pick = tl.zeros((), tl.int32)
    for step in range(n):
        tl.store(picks + step, pick)
        x, y, z = tl.load(points + 3 * pick), tl.load(points + 3 * pick + 1), tl.load(points + 3 * pick + 2)
        reach, holder = tl.full((BLOCK,), -1, tl.float32), tl.zeros((BLOCK,), tl.int32)
        for first in range(0, size, BLOCK):
            i = first + tl.arange(0, BLOCK)
            inside = i < size
            dx = tl.load(points + 3 * i, inside, other=0) - x
            dy = tl.load(points + 3 * i + 1, inside, other=0) - y
            dz = tl.load(points + 3 * i + 2, inside, other=0) - z
            distance = tl.minimum(tl.load(nearest + i, inside, other=-1), dx * dx + dy * dy + dz * dz)
            tl.store(nearest + i, distance, inside)
            holder, reach = tl.where(distance > reach, i, holder), tl.maximum(reach, distance)
        pick = tl.min(tl.where(reach == tl.max(reach, 0), holder, size - 1), 0)
        tl.debug_barrier()  # the next step reads what this one stored


def farthest_ragged(points: Tensor, offsets: np.ndarray, n: int) -> Tensor:
    picks = torch.empty(len(offsets) - 1, n, dtype=torch.int64, device=points.device)
    nearest = torch.full_like(points[:, 0], torch.inf, memory_format=torch.contiguous_format)
    # Without fused multiply-adds, distances round as the portable form's do.
    farthest_kernel[(len(picks),)](
        points.contiguous(),
        to_device(offsets, points.device),
        nearest,
        picks,
        n,
        BLOCK=4096,
        num_warps=16,
        enable_fp_fusion=False,
    )
    return picks

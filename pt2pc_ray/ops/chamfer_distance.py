"""Chamfer distance."""

from typing import Any

import torch
from torch import Tensor

from pt2pc_ray.ops.backend import array, as_pairs, backend, like
from pt2pc_ray.ops.cpu import chamfer as cpu
from pt2pc_ray.ops.neighbours import nearest, take


def chamfer(a: Any, b: Any) -> Any:
    """The mean squared distance to the nearest point, in each direction, added. Tensors get gradients."""
    first, second = as_pairs(a, b)
    if backend(first) == "numba" and not (first.requires_grad or second.requires_grad):
        return like(torch.from_numpy(cpu.chamfer(array(first), array(second))).to(first.dtype), a, b)
    there, back = squared_gaps(first, second)
    return like(there.mean(1) + back.mean(1), a, b)


def squared_gaps(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """Each point's squared distance to the other set, for sets [batch, n, width]; differentiable."""
    return (a - take(b, nearest(a, b))).square().sum(-1), (b - take(a, nearest(b, a))).square().sum(-1)

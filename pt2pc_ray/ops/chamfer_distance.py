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
    return like(squared_gap(first, second).mean(1) + squared_gap(second, first).mean(1), a, b)


def squared_gap(a: Tensor, b: Tensor) -> Tensor:
    """[batch, n]: the squared distance from each of `a` [batch, n, width] to `b`; differentiable in both."""
    return (a - take(b, nearest(a, b))).square().sum(-1)

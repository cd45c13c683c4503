"""Decoding points of the cube into a part: a three-layer MLP on [leaf feature; point]."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from pt2pc_ray.ops.backend import array, backend
from pt2pc_ray.ops.cpu import cube as cpu

SLOPE = 0.01


class CubeWeights(NamedTuple):
    first: Tensor  # [width, 3], the first layer's columns for the point
    second: Tensor  # [width, width]
    second_bias: Tensor
    third: Tensor  # [3, width]
    third_bias: Tensor


def decode_dense(leaves: Tensor, points: Tensor, weights: CubeWeights) -> Tensor:
    """`leaves` [..., width] is the first layer's term for the leaf, and broadcasts against `points` [..., 3]."""
    hidden = F.leaky_relu_(leaves + F.linear(points, weights.first), SLOPE)
    rows = F.leaky_relu_(F.linear(hidden.flatten(0, -2), weights.second, weights.second_bias), SLOPE)
    return F.linear(rows, weights.third, weights.third_bias).view(*hidden.shape[:-1], 3)


def decode_cube(leaves: Tensor, points: Tensor, weights: CubeWeights) -> Tensor:
    """[leaves, points, 3]. On a CPU the backward pass costs only as much as the points that get gradient."""
    if backend(leaves) == "numba":
        return _AlongTour.apply(leaves, points, *weights)
    size = max(1, 2**28 // (len(points) * leaves.shape[1]))
    return torch.cat([decode_dense(some[:, None], points, weights) for some in leaves.split(size)])


@lru_cache(maxsize=8)
def _tour(points: bytes) -> np.ndarray:
    return cpu.tour(np.frombuffer(points, np.float32).reshape(-1, 3).copy())


class _AlongTour(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, leaves: Tensor, points: Tensor, *tensors: Tensor) -> Tensor:
        ctx.save_for_backward(leaves, points, *tensors)
        weights, order = CubeWeights(*tensors), _tour(array(points.float()).tobytes())
        for_point = (SLOPE * weights.second @ weights.first).T.expand(len(leaves), -1, -1)
        all_off = torch.cat([for_point, F.linear(SLOPE * leaves, weights.second, weights.second_bias)[:, None]], 1)
        first, second, off, third = map(array, (weights.first.T, weights.second, all_off, weights.third))
        decoded = cpu.decode(array(leaves), array(points), order, first, second, off, third, SLOPE)
        return torch.from_numpy(decoded).add_(weights.third_bias)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        leaves, points, *tensors = (saved.detach() for saved in ctx.saved_tensors)
        inputs = [tensor.requires_grad_() for tensor in (leaves, *tensors)]
        for touched in gradient.ne(0).any(-1).nonzero().split(2**21 // leaves.shape[1]):
            leaf, point = touched.unbind(1)
            with torch.enable_grad():
                decoded = decode_dense(leaves.index_select(0, leaf), points[point], CubeWeights(*tensors))
                decoded.backward(gradient[leaf, point], inputs=inputs)
        return leaves.grad, None, *(tensor.grad for tensor in tensors)

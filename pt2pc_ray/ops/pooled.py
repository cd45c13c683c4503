"""A per-point MLP under max pooling, computed on the points that win some channel.

The others change neither the value nor any derivative, so they are visited once, without autograd.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from pt2pc_ray.ops.backend import array, backend, search_dtype
from pt2pc_ray.ops.cpu import pooled as cpu
from pt2pc_ray.ops.cpu.winners import patchwise_winners

Layers = Sequence[tuple[Tensor, Tensor]]  # weight [out, in] and bias [out]


def max_pooled(points: Tensor, layers: Layers, slope: float, exact: bool = False) -> Tensor:
    """[sets, channels] from `points` [sets, n, 3], with a leaky ReLU after every layer.

    Unless `exact`, the search may run in bfloat16, and so pick a near-tie.
    """
    with torch.no_grad():
        winners = _winners(points.detach(), layers, slope, points.dtype if exact else search_dtype(points))
    weight, bias = layers[-1]
    if backend(points) == "numba":
        chosen, rows = map(torch.from_numpy, cpu.distinct(array(winners), points.shape[1]))
        hidden = _hidden(points.reshape(-1, 3).index_select(0, chosen), layers, slope)
        pooled = _Derivative.apply(0, rows, (rows.shape, hidden.shape, weight.shape), hidden, weight)
    else:  # a row a channel, repeats and all: counting distinct winners would make the host wait
        hidden = _hidden(points.gather(1, winners.long()[..., None].expand(-1, -1, 3)).flatten(0, 1), layers, slope)
        pooled = (hidden.view(len(points), *weight.shape) * weight).sum(-1)
    return F.leaky_relu(pooled + bias, slope)


def _hidden(rows: Tensor, layers: Layers, slope: float) -> Tensor:
    for weight, bias in layers[:-1]:
        rows = F.leaky_relu_(F.linear(rows.to(weight.dtype), weight, bias), slope)
    return rows


def _winners(points: Tensor, layers: Layers, slope: float, dtype: torch.dtype) -> Tensor:
    """[sets, channels]. The last bias and activation keep the order, so they are left out."""
    if backend(points) == "numba" and dtype == points.dtype:
        return torch.from_numpy(patchwise_winners(array(points), [(array(w), array(b)) for w, b in layers], slope))
    layers = [layers[0], *((weight.to(dtype), bias.to(dtype)) for weight, bias in layers[1:])]
    last, n, found = layers[-1][0], points.shape[1], []
    size = max(torch.get_num_threads(), (2**20 if points.is_cpu else 2**28) // (n * len(last)))
    for some in points.split(size):
        hidden = _hidden(some.flatten(0, 1), layers, slope).to(dtype).view(len(some), n, -1)
        match backend(points):
            case "numba":  # NumPy has no bfloat16, so the kernel compares bits
                found.append(torch.from_numpy(cpu.first_largest(array(F.linear(hidden, last).view(torch.int16)))))
            case "triton":
                from pt2pc_ray.ops.gpu.winners import last_layer_winners

                found.append(last_layer_winners(hidden, last))
            case _:
                found.append(F.linear(hidden, last).argmax(1))
    return torch.cat(found)


class _Derivative(torch.autograd.Function):
    """The derivative of Σ scale[s, c] · hidden[rows[s, c]] · weight[c] in one factor, given the other two.

    The sum is linear in each factor, so every derivative of this is another of the three, to any order.
    """

    @staticmethod
    def forward(ctx: Any, factor: int, rows: Tensor, shapes: Any, a: Tensor, b: Tensor) -> Tensor:
        ctx.factor, ctx.rows, ctx.shapes = factor, rows, shapes
        ctx.save_for_backward(a, b)
        out = a.new_zeros(shapes[factor])
        (cpu.by_scale, cpu.by_hidden, cpu.by_weight)[factor](rows.numpy(), array(a), array(b), out.numpy())
        return out

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        factors = list(ctx.saved_tensors)
        factors.insert(ctx.factor, gradient)
        given = [factor for factor in range(3) if factor != ctx.factor]
        gradients = [
            _Derivative.apply(factor, ctx.rows, ctx.shapes, *factors[:factor], *factors[factor + 1 :])
            if needed
            else None
            for factor, needed in zip(given, ctx.needs_input_grad[3:])
        ]
        return None, None, None, *gradients

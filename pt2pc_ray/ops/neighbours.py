"""Nearest neighbours, in space or among features. Indices carry no gradient."""

import torch
from torch import Tensor

from pt2pc_ray.ops.backend import array, backend
from pt2pc_ray.ops.cpu import chamfer as cpu_chamfer
from pt2pc_ray.ops.cpu import neighbours as cpu


def take(values: Tensor, index: Tensor) -> Tensor:
    """values[b, index[b, ...]] for `values` [batch, n, width]. Its gradient sums in a fixed order on a CPU."""
    batch, n, width = values.shape
    start = torch.arange(batch, device=index.device).mul(n).view(-1, *[1] * (index.ndim - 1))
    return values.reshape(-1, width).index_select(0, (index + start).flatten()).view(*index.shape, width)


def _smallest(values: Tensor, k: int) -> Tensor:
    if backend(values) == "numba":
        return torch.from_numpy(cpu.smallest(array(values.flatten(0, 1)), k)).view(*values.shape[:2], k)
    return values.topk(k, largest=False).indices


def _ranking(queries: Tensor, points: Tensor) -> Tensor:
    """|q - p|² - |q|², which orders each query's points as their distances do."""
    return torch.baddbmm(points.square().sum(-1)[:, None], queries, points.mT, alpha=-2)


def _chunks(queries: Tensor, points: Tensor) -> "zip[tuple[Tensor, Tensor]]":
    size = max(1, (2**20 if queries.is_cpu else 2**28) // (queries.shape[1] * points.shape[1]))
    return zip(queries.split(size), points.split(size))


@torch.no_grad()
def k_nearest(queries: Tensor, points: Tensor, k: int, skip_self: bool = False) -> Tensor:
    """[batch, queries, k], nearest first. With `skip_self`, query i is point i and isn't its own neighbour."""
    found = []
    for some_queries, some_points in _chunks(queries, points):
        ranking = _ranking(some_queries, some_points)
        if skip_self:
            ranking.diagonal(dim1=1, dim2=2).fill_(torch.inf)
        found.append(_smallest(ranking, k))
    return torch.cat(found)


@torch.no_grad()
def nearest(queries: Tensor, points: Tensor) -> Tensor:
    """[batch, queries]: each query's nearest point."""
    if queries.shape[-1] != 3:
        return k_nearest(queries, points, 1)[..., 0]
    match backend(queries):
        case "numba":
            return torch.from_numpy(cpu_chamfer.nearest(array(queries.mT), array(points))).long()
        case "triton":
            from pt2pc_ray.ops.gpu import nearest as gpu

            return gpu.nearest(queries, points)
        case _:  # by differences: the product form loses the digits that tell close points apart
            exact = "donot_use_mm_for_euclid_dist"
            return torch.cat([torch.cdist(q, p, compute_mode=exact).argmin(-1) for q, p in _chunks(queries, points)])


@torch.no_grad()
def within_radius(centres: Tensor, points: Tensor, radius: float, k: int) -> Tensor:
    """[batch, centres, k]: the first k points within `radius`; the first repeats if there are fewer."""
    n = points.shape[1]
    outside = _ranking(centres, points) > radius**2 - centres.square().sum(-1, keepdim=True)
    order = torch.arange(n, device=points.device, dtype=points.dtype) + n * outside
    index = _smallest(order, k)
    return torch.where(outside.gather(-1, index), index[..., :1], index)

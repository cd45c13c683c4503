"""Each query's two cheapest points, by distance plus a price: Chamfer's search, and the auction's bids."""

import torch
import triton
import triton.language as tl
from torch import Tensor

_QUERIES, _POINTS = 32, 128


@triton.jit
def cheapest_kernel(
    queries: tl.tensor,
    points: tl.tensor,
    prices: tl.tensor,
    index: tl.tensor,
    costs: tl.tensor,
    n: tl.tensor,
    m: tl.tensor,
    PRICED: tl.constexpr,
    QUERIES: tl.constexpr,
    POINTS: tl.constexpr,
) -> None:
    pair = tl.program_id(0).to(tl.int64)
    i = tl.program_id(1) * QUERIES + tl.arange(0, QUERIES)
    rows, asked = pair * n + i, i < n
    x = tl.load(queries + 3 * rows, asked, other=0)[:, None]
    y = tl.load(queries + 3 * rows + 1, asked, other=0)[:, None]
    z = tl.load(queries + 3 * rows + 2, asked, other=0)[:, None]
    best, second = tl.full((QUERIES,), float("inf"), tl.float32), tl.full((QUERIES,), float("inf"), tl.float32)
    where = tl.zeros((QUERIES,), tl.int32)
    for first in range(0, m, POINTS):
        j = first + tl.arange(0, POINTS)
        columns, inside = pair * m + j, j < m
        dx = x - tl.load(points + 3 * columns, inside, other=0)[None, :]
        dy = y - tl.load(points + 3 * columns + 1, inside, other=0)[None, :]
        dz = z - tl.load(points + 3 * columns + 2, inside, other=0)[None, :]
        cost = dx * dx + dy * dy + dz * dz
        if PRICED:
            cost = tl.sqrt(cost) + tl.load(prices + columns, inside, other=0)[None, :]
        cost = tl.where(inside[None, :], cost, float("inf"))
        least, place = tl.min(cost, 1), first + tl.argmin(cost, 1)
        if PRICED:
            runner_up = tl.min(tl.where(j[None, :] == place[:, None], float("inf"), cost), 1)
            second = tl.minimum(tl.minimum(second, runner_up), tl.maximum(best, least))
        where, best = tl.where(least < best, place, where), tl.minimum(best, least)
    tl.store(index + rows, where, asked)
    if PRICED:
        tl.store(costs + 2 * rows, best, asked)
        tl.store(costs + 2 * rows + 1, second, asked)


def _launch(queries: Tensor, points: Tensor, prices: Tensor | None) -> tuple[Tensor, Tensor]:
    batch, n, _ = queries.shape
    index, costs = torch.empty(batch, n, dtype=torch.int64, device=queries.device), queries.new_empty(batch, n, 2)
    cheapest_kernel[(batch, triton.cdiv(n, _QUERIES))](
        queries.contiguous(),
        points.contiguous(),
        costs if prices is None else prices,
        index,
        costs,
        n,
        points.shape[1],
        PRICED=prices is not None,
        QUERIES=_QUERIES,
        POINTS=_POINTS,
    )
    return index, costs


def nearest(queries: Tensor, points: Tensor) -> Tensor:
    return _launch(queries, points, None)[0]


def two_best(bidders: Tensor, points: Tensor, prices: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    index, costs = _launch(bidders[None], points[None], prices)
    return index[0], costs[0, :, 0], costs[0, :, 1]

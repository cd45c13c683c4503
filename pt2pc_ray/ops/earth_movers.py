"""Earth mover's distance between clouds of equal size."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from pt2pc_ray.errors import InputError
from pt2pc_ray.ops.backend import array, as_pairs, backend, like
from pt2pc_ray.ops.cpu import emd as cpu

GAP = 0.01


def emd(a: Any, b: Any, exact: bool = False) -> Any:
    """The mean distance under the best one-to-one matching.

    By default, the cost of a matching that is proved to be at most 1% above the best. No gradient.
    """
    first, second = (clouds.detach() for clouds in as_pairs(a, b))
    if first.shape[1] != second.shape[1]:
        raise InputError(f"EMD needs clouds of equal size, not {first.shape[1]} and {second.shape[1]} points.")
    if exact:
        upper, unproved = first.new_zeros(len(first)), list(range(len(first)))
    else:
        centre = first.mean(1, keepdim=True) if first.dtype == torch.float64 else 0  # keeps digits in float32
        upper, lower = _bounds((first - centre).float(), (second - centre).float())
        upper, unproved = upper.to(first.dtype), (upper > lower * (1 + GAP)).nonzero()[:, 0].tolist()
    for pair in unproved:
        upper[pair] = exact_emd(array(first[pair].cpu()), array(second[pair].cpu()))
    return like(upper, a, b)


def exact_emd(a: np.ndarray, b: np.ndarray) -> float:
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist

    cost = cdist(a, b)
    return float(cost[linear_sum_assignment(cost)].mean())


def _bounds(a: Tensor, b: Tensor) -> tuple[Tensor, ...]:
    if backend(a) == "numba":
        return torch.from_numpy(cpu.auctions(array(a), array(b), GAP)).unbind(1)
    return torch.stack([_auction(*pair) for pair in zip(a, b)]).unbind(1)


def _auction(a: Tensor, b: Tensor) -> Tensor:
    """Upper and lower bounds, by an auction in which all free points bid at once."""
    n, price = len(a), torch.zeros_like(b[:, 0])
    extent = float((torch.cat([a, b]).amax(0) - torch.cat([a, b]).amin(0)).max())
    upper = (a - b).norm(dim=1).mean()
    lower, epsilon = upper * (n == 1), extent / 30
    while upper > lower * (1 + GAP) and epsilon > extent * 2e-5:
        owner, free = torch.full((n,), -1, device=a.device), torch.arange(n, device=a.device)
        while len(free):
            wanted, best, second = _two_best(a[free], b, price)
            bid = second - best + epsilon
            top = torch.zeros_like(price).scatter_reduce(0, wanted, bid, "amax")
            winner = torch.full_like(owner, -1).scatter_reduce(0, wanted, free.where(bid == top[wanted], -1), "amax")
            owner, price = owner.where(winner < 0, winner), price + top
            free = (owner.add(1).bincount(minlength=n + 1)[1:] == 0).nonzero()[:, 0]
        upper = upper.minimum((a[owner] - b).norm(dim=1).mean())
        lower = lower.maximum((_two_best(a, b, price)[1] - price).mean())
        epsilon /= 4
    return torch.stack([upper, lower])


def _two_best(bidders: Tensor, b: Tensor, price: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    if backend(b) == "triton":
        from pt2pc_ray.ops.gpu import nearest as gpu

        return gpu.two_best(bidders, b, price)
    cost = torch.cdist(bidders, b, compute_mode="donot_use_mm_for_euclid_dist") + price
    values, index = cost.topk(2, largest=False)
    return index[:, 0], values[:, 0], values[:, 1]

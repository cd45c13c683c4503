"""EMD by auction with ε-scaling, stopped at a certified gap.

Points of `a` bid for points of `b`. For any prices, mean_i min_j (|a_i - b_j| + price_j) - mean(price)
is a lower bound on the EMD, and any full matching is an upper bound.
"""

import numpy as np
from numba import prange

from pt2pc_ray.ops.cpu.buckets import WIDTH, bucketed
from pt2pc_ray.ops.cpu.jit import kernel, parallel_kernel

_LANE = np.int32(WIDTH - 1)
_FAR = np.int32(0x7F000000)


@kernel(fastmath=True)
def _two_best(
    x: float, y: float, z: float, xyz: np.ndarray, price: np.ndarray, floor: np.ndarray, keys: np.ndarray
) -> tuple[int, float, float]:
    """The cheapest point for a bidder, its cost, and the second cheapest cost.

    Prices only rise, so a bucket's cheapest cost at the bidder's last look (`floor`) is still a lower
    bound, and most buckets need no new look. Costs are compared as integers, lane number in the low bits.
    """
    lowest = _FAR
    for b in range(len(floor)):
        lowest = min(lowest, floor[b])
    start = np.int32(0)
    for b in range(len(floor)):
        start = max(start, np.int32(b) if floor[b] == lowest else np.int32(0))
    best, second, where = _FAR, _FAR, 0
    for visit in range(len(floor)):
        b = np.uint32(visit + start if visit + start < len(floor) else visit + start - len(floor))  # type: ignore[assignment]
        if floor[b] >= second:
            continue
        least = _FAR
        for i in range(len(keys)):
            dx, dy, dz = xyz[b, 0, i] - x, xyz[b, 1, i] - y, xyz[b, 2, i] - z
            cost = np.float32(np.sqrt(dx * dx + dy * dy + dz * dz) + price[b, i])
            keys[i] = np.int32(cost.view(np.int32) & ~_LANE | np.int32(i))
            least = min(least, keys[i])
        floor[b] = least
        if least < best:
            second = best
            for i in range(len(keys)):
                second = min(second, keys[i] if keys[i] != least else _FAR)
            best, where = least, b
        else:
            second = min(second, least)
    cheapest = np.int32(best & ~_LANE).view(np.float32)
    return where * WIDTH + (best & _LANE), cheapest, np.int32(second & ~_LANE).view(np.float32)  # type: ignore[return-value]


@kernel(fastmath=True)
def auction(a: np.ndarray, b: np.ndarray, gap: float, cutoff: float) -> tuple[float, float]:
    """Upper and lower bounds on the EMD of float32 clouds [n, 3].

    They are within `gap` of each other, unless the lower passed `cutoff` or float32 ran out of digits.
    """
    n = len(a)
    _, xyz, boxes = bucketed(b)
    count = len(xyz)
    price = np.zeros((count, WIDTH), np.float32)
    prices = price.reshape(-1)
    prices[n:] = 1e20  # the filling is not for sale
    floors, keys = np.zeros((n, count), np.int32), np.empty(xyz.shape[2], np.int32)
    owner, queue = np.empty(n, np.int32), np.empty(n, np.int32)

    extent = 0.0
    for axis in range(3):
        extent = max(extent, max(boxes[3 + axis].max(), a[:, axis].max()) - min(boxes[axis].min(), a[:, axis].min()))
    upper, lower, epsilon = 1e30, 0.0, extent / 30
    if n == 1 or extent == 0:
        distance = np.sqrt(np.sum((a[0] - b[0]).astype(np.float64) ** 2))
        return distance, distance
    while epsilon > extent * 2e-5:
        enough = 1.5 * gap * lower  # a full round leaves a gap of about ε / 2
        final = epsilon < enough or upper < 1e30 or epsilon < extent / 1000
        owner[:] = -1
        for i in range(n):
            queue[i] = i
        head, waiting = 0, n
        # The last few bidders take the most bids, and early rounds are only there to move the prices.
        while waiting > (0 if final else n // 50):
            i, head, waiting = queue[head], head + 1 if head + 1 < n else 0, waiting - 1
            j, best, second = _two_best(a[i, 0], a[i, 1], a[i, 2], xyz, price, floors[i], keys)
            prices[j] += second - best + epsilon
            if owner[j] >= 0:
                queue[head + waiting if head + waiting < n else head + waiting - n] = owner[j]
                waiting += 1
            owner[j] = i
        dual = 0.0
        for i in range(n):
            dual += np.float64(_two_best(a[i, 0], a[i, 1], a[i, 2], xyz, price, floors[i], keys)[1]) - prices[i]
        lower = max(lower, dual / n)
        if waiting == 0:
            primal = 0.0
            for j in range(n):
                squared = 0.0
                for axis in range(3):
                    squared += (np.float64(a[owner[j], axis]) - xyz[j // WIDTH, axis, j % WIDTH]) ** 2
                primal += np.sqrt(squared)
            upper = min(upper, primal / n)
        if lower > cutoff or upper <= lower * (1 + gap):
            break
        epsilon = max(epsilon / 3, min(epsilon / 2, 1.49 * gap * lower))
    return upper, lower


@parallel_kernel()
def auctions(a: np.ndarray, b: np.ndarray, gap: float) -> np.ndarray:
    """[batch, 2] upper and lower bounds for clouds [batch, n, 3]."""
    out = np.empty((len(a), 2))
    for pair in prange(len(a)):
        out[pair, 0], out[pair, 1] = auction(a[pair], b[pair], gap, 1e30)
    return out

"""A cloud cut into small, compact buckets with bounding boxes, which searches can skip whole."""

import numpy as np

from pt2pc_ray.ops.cpu.jit import kernel

WIDTH = 32  # points a bucket
_BITS = 4


def _hilbert_ranks() -> np.ndarray:
    """Each grid cell's place along a Hilbert curve (Skilling, 2004)."""
    x = np.indices((1 << _BITS,) * 3).reshape(3, -1)
    for q in (1 << bit for bit in range(_BITS - 1, 0, -1)):
        for axis in range(3):
            high = (x[axis] & q) > 0
            swap = np.where(high, 0, (x[0] ^ x[axis]) & (q - 1))
            x[0] ^= np.where(high, q - 1, swap)
            x[axis] ^= swap
    x = np.bitwise_xor.accumulate(x)
    x ^= np.bitwise_xor.reduce([np.where(x[2] & (1 << b), (1 << b) - 1, 0) for b in range(1, _BITS)])
    digits = [((x[axis] >> bit) & 1) << (3 * bit + 2 - axis) for bit in range(_BITS) for axis in range(3)]
    return np.sum(digits, axis=0).astype(np.int32)


_RANKS = _hilbert_ranks()


@kernel()
def curve_order(points: np.ndarray) -> np.ndarray:
    """Indices of `points` [n, 3] along a space-filling curve."""
    n, top = len(points), (1 << _BITS) - 1
    low, side = np.empty(3), 1e-30
    for axis in range(3):
        least = most = points[0, axis]
        for i in range(n):
            least, most = min(least, points[i, axis]), max(most, points[i, axis])
        low[axis], side = least, max(side, most - least)
    scale = (top + 0.999) / side
    rank, start = np.empty(n, np.int32), np.zeros(len(_RANKS) + 1, np.int32)
    for i in range(n):
        cell = 0
        for axis in range(3):
            cell = cell << _BITS | int((points[i, axis] - low[axis]) * scale) & top  # & keeps NaN in range
        rank[i] = _RANKS[cell]
        start[rank[i] + 1] += 1
    for cell in range(len(_RANKS)):
        start[cell + 1] += start[cell]
    order = np.empty(n, np.int32)
    for i in range(n):
        order[start[rank[i]]] = i
        start[rank[i]] += 1
    return order


@kernel()
def bucketed(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Indices [buckets, WIDTH], coordinates [buckets, 3, WIDTH] and boxes [6, buckets] (low, then high).

    The last bucket is filled up with repeats of its last point.
    """
    order, count = curve_order(points), -(-len(points) // WIDTH)
    index = np.empty((count, WIDTH), np.int32)
    xyz = np.empty((count, 3, WIDTH), points.dtype)
    boxes = np.empty((6, count), points.dtype)
    for b in range(count):
        for lane in range(WIDTH):
            index[b, lane] = order[min(b * WIDTH + lane, len(order) - 1)]
        for axis in range(3):
            least = most = points[index[b, 0], axis]
            for lane in range(WIDTH):
                value = points[index[b, lane], axis]
                xyz[b, axis, lane], least, most = value, min(least, value), max(most, value)
            boxes[axis, b], boxes[3 + axis, b] = least, most
    return index, xyz, boxes


@kernel(inline="always")
def gap(low: float, high: float, other_low: float, other_high: float) -> float:
    """The distance between two intervals."""
    return max(max(low - other_high, other_low - high), np.float32(0))  # type: ignore[return-value]

"""Chamfer distance over buckets, and each point's nearest neighbour in another cloud."""

import numpy as np
from numba import prange

from pt2pc_ray.ops.cpu.buckets import WIDTH, bucketed, gap
from pt2pc_ray.ops.cpu.jit import kernel, parallel_kernel

_FAST = {"nnan", "ninf", "nsz"}  # minima may vectorise; sums round as written


@kernel(fastmath=_FAST, inline="always")
def _box_distances(boxes: np.ndarray, a: int, others: np.ndarray, out: np.ndarray) -> None:
    x0, y0, z0, x1, y1, z1 = boxes[0, a], boxes[1, a], boxes[2, a], boxes[3, a], boxes[4, a], boxes[5, a]
    for b in range(len(out)):
        dx, dy = gap(x0, x1, others[0, b], others[3, b]), gap(y0, y1, others[1, b], others[4, b])
        dz = gap(z0, z1, others[2, b], others[5, b])
        out[b] = dx * dx + dy * dy + dz * dz


@kernel(fastmath=_FAST)
def one_way(
    n: int, xyz: np.ndarray, boxes: np.ndarray, other_xyz: np.ndarray, other_boxes: np.ndarray, cutoff: float
) -> float:
    """Mean squared distance from `n` bucketed points to the other cloud; stops once past `cutoff`."""
    width, total = xyz.shape[2], 0.0
    apart, best = np.empty(len(other_xyz), xyz.dtype), np.empty(width, xyz.dtype)
    for a in range(len(xyz)):
        _box_distances(boxes, a, other_boxes, apart)
        best[:] = 1e30
        first = np.argmin(apart)
        for visit in range(-1, len(apart)):
            b = first if visit < 0 else visit
            if visit == first or not _could_improve(xyz[a], best, other_boxes, b):
                continue
            for j in range(0, WIDTH, 4):
                for i in range(width):
                    x, y, z, least = xyz[a, 0, i], xyz[a, 1, i], xyz[a, 2, i], best[i]
                    for k in range(4):
                        dx, dy = x - other_xyz[b, 0, j + k], y - other_xyz[b, 1, j + k]
                        dz = z - other_xyz[b, 2, j + k]
                        least = min(least, dx * dx + dy * dy + dz * dz)
                    best[i] = least
        for i in range(min(WIDTH, n - a * WIDTH)):
            total += best[i]
        if total > cutoff * n:
            break
    return total / n


@kernel(fastmath=_FAST, inline="always")
def _could_improve(xyz: np.ndarray, best: np.ndarray, boxes: np.ndarray, b: int) -> bool:
    x0, y0, z0, x1, y1, z1 = boxes[0, b], boxes[1, b], boxes[2, b], boxes[3, b], boxes[4, b], boxes[5, b]
    closer = False
    for i in range(len(best)):
        x, y, z = xyz[0, i], xyz[1, i], xyz[2, i]
        dx, dy, dz = gap(x0, x1, x, x), gap(y0, y1, y, y), gap(z0, z1, z, z)
        closer |= dx * dx + dy * dy + dz * dz < best[i]
    return closer


@kernel(fastmath=_FAST)
def one_way_bound(n: int, boxes: np.ndarray, other_boxes: np.ndarray) -> float:
    """A lower bound on `one_way`, from the boxes alone."""
    apart, total = np.empty(other_boxes.shape[1], boxes.dtype), 0.0
    for a in range(boxes.shape[1]):
        _box_distances(boxes, a, other_boxes, apart)
        least = apart[0]
        for b in range(len(apart)):
            least = min(least, apart[b])
        total += least * min(WIDTH, n - a * WIDTH)
    return total / n


@kernel()
def _chamfer(a: np.ndarray, b: np.ndarray) -> float:
    _, a_xyz, a_boxes = bucketed(a)
    _, b_xyz, b_boxes = bucketed(b)
    there = one_way(len(a), a_xyz, a_boxes, b_xyz, b_boxes, 1e30)
    return there + one_way(len(b), b_xyz, b_boxes, a_xyz, a_boxes, 1e30)


@parallel_kernel()
def chamfer(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """[batch] for clouds [batch, n, 3] and [batch, m, 3]."""
    out = np.empty(len(a))
    for pair in prange(len(a)):
        out[pair] = _chamfer(a[pair], b[pair])
    return out


@parallel_kernel(fastmath=True)
def nearest(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """[batch, n]: for each point of `a` [batch, 3, n], the first nearest in `b` [batch, m, 3]."""
    out = np.zeros((len(a), a.shape[2]), np.int32)
    for pair in prange(len(a)):
        xs, ys, zs, index = a[pair, 0], a[pair, 1], a[pair, 2], out[pair]
        best = np.full(len(xs), 1e30, a.dtype)
        for j in range(b.shape[1]):
            x, y, z, name = b[pair, j, 0], b[pair, j, 1], b[pair, j, 2], np.int32(j)
            for i in range(len(xs)):
                dx, dy, dz = xs[i] - x, ys[i] - y, zs[i] - z
                distance, least = dx * dx + dy * dy + dz * dz, best[i]
                index[i] = max(index[i], name if distance < least else np.int32(0))
                best[i] = min(least, distance)
    return out

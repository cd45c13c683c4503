"""The part decoder as a piecewise linear map, followed along a short tour of the cube points."""

import numpy as np
from numba import prange

from pt2pc_ray.ops.cpu.buckets import curve_order
from pt2pc_ray.ops.cpu.jit import kernel, parallel_kernel

_STRETCH = 1024  # points a tour; the map is rebuilt after each, so rounding can't pile up


@kernel(inline="always")
def _apart(points: np.ndarray, i: int, j: int) -> float:
    dx, dy, dz = points[i, 0] - points[j, 0], points[i, 1] - points[j, 1], points[i, 2] - points[j, 2]
    return np.sqrt(dx * dx + dy * dy + dz * dz)


@kernel(fastmath=True)
def tour(points: np.ndarray) -> np.ndarray:
    """A short path through `points` [n, 3]: a space-filling curve, untangled by 2-opt moves."""
    order = curve_order(points)
    for _ in range(3):
        for i in range(len(order) - 3):
            for j in range(i + 2, min(len(order) - 1, i + 96)):
                a, b, c, d = order[i], order[i + 1], order[j], order[j + 1]
                if _apart(points, a, c) + _apart(points, b, d) < _apart(points, a, b) + _apart(points, c, d):
                    for k in range((j - i) // 2):
                        order[i + 1 + k], order[j - k] = order[j - k], order[i + 1 + k]
    return order


@kernel(fastmath=True)
def _flip(affine: np.ndarray, rows: np.ndarray, units: np.ndarray, change: np.ndarray, count: int) -> None:
    """affine[c] += Σ change[k, c] · rows[units[k]], four units a pass so that it is bound by arithmetic."""
    ax, ay, az, a1 = affine[0], affine[1], affine[2], affine[3]
    for k in range(count, count + 3):
        units[k] = units[0]
        change[k, 0] = change[k, 1] = change[k, 2] = change[k, 3] = 0
    for k in range(0, count, 4):
        r0, r1, r2, r3 = rows[units[k]], rows[units[k + 1]], rows[units[k + 2]], rows[units[k + 3]]
        for first, second, c in ((ax, ay, 0), (az, a1, 2)):
            p0, p1, p2, p3 = change[k, c], change[k + 1, c], change[k + 2, c], change[k + 3, c]
            q0, q1, q2, q3 = (
                change[k, c + 1],
                change[k + 1, c + 1],
                change[k + 2, c + 1],
                change[k + 3, c + 1],
            )
            for o in range(len(ax)):
                w0, w1, w2, w3 = r0[o], r1[o], r2[o], r3[o]
                first[o] += p0 * w0 + p1 * w1 + p2 * w2 + p3 * w3
                second[o] += q0 * w0 + q1 * w1 + q2 * w2 + q3 * w3


@kernel(fastmath=True)
def _walk(
    leaf: np.ndarray, points: np.ndarray, order: np.ndarray, first: np.ndarray, second: np.ndarray,
    bias: np.ndarray, third: np.ndarray, slope: float, out: np.ndarray,
) -> None:  # fmt: skip
    width = len(leaf)
    affine = np.zeros((4, len(bias)), leaf.dtype)  # the second layer's input is (x, y, z, 1) · affine
    affine[3] = bias
    gain, delta = np.zeros(width, leaf.dtype), np.zeros(width, leaf.dtype)
    flipped = np.zeros(-(-width // 8) * 8, np.uint8)
    eights = flipped.view(np.uint64)
    units, change = np.zeros(width + 3, np.int32), np.zeros((width + 3, 4), leaf.dtype)
    one = np.float32(1)
    for p in order:
        x, y, z = points[p, 0], points[p, 1], points[p, 2]
        for u in range(width):
            now = one if leaf[u] + first[0, u] * x + first[1, u] * y + first[2, u] * z > 0 else slope
            delta[u], flipped[u], gain[u] = now - gain[u], now != gain[u], now
        count = 0
        for group in range(len(eights)):
            if eights[group]:
                for u in range(8 * group, 8 * group + 8):
                    units[count] = u
                    count += flipped[u]
        for k in range(count):
            u = units[k]
            change[k, 0], change[k, 1] = delta[u] * first[0, u], delta[u] * first[1, u]
            change[k, 2], change[k, 3] = delta[u] * first[2, u], delta[u] * leaf[u]
        if count:
            _flip(affine, second, units, change, count)
        ox = oy = oz = x - x
        for o in range(len(bias)):
            value = affine[0, o] * x + affine[1, o] * y + affine[2, o] * z + affine[3, o]
            value = max(value, value * slope)
            ox, oy, oz = ox + third[0, o] * value, oy + third[1, o] * value, oz + third[2, o] * value
        out[p, 0], out[p, 1], out[p, 2] = ox, oy, oz


@parallel_kernel()
def decode(
    leaves: np.ndarray, points: np.ndarray, order: np.ndarray, first: np.ndarray, second: np.ndarray,
    bias: np.ndarray, third: np.ndarray, slope: float,
) -> np.ndarray:  # fmt: skip
    """[leaves, points, 3]: third · lrelu(lrelu(leaf + point · first) · second + bias)."""
    out = np.empty((len(leaves), len(points), 3), leaves.dtype)
    for leaf in prange(len(leaves)):
        for start in range(0, len(order), _STRETCH):
            _walk(
                leaves[leaf],
                points,
                order[start : start + _STRETCH],
                first,
                second,
                bias,
                third,
                slope,
                out[leaf],
            )
    return out

"""The part decoder as a piecewise linear map, followed along a short tour of the cube points.

The second layer's input is (x, y, z, 1) · affine, and `affine` changes only when a first-layer unit
changes sign, by a rank-one update. So a part costs its sign flips, not a product a point.
"""

from typing import Any

import numpy as np
from numba import prange, types
from numba.core import cgutils
from numba.extending import intrinsic

from pt2pc_ray.ops.cpu.buckets import curve_order
from pt2pc_ray.ops.cpu.jit import kernel, parallel_kernel
from pt2pc_ray.ops.cpu.vectors import COLUMNS, Vectors

_STRETCH = 1024  # points a tour; the map is rebuilt after each, so rounding can't pile up


@kernel(inline="always")
def _apart(points: np.ndarray, i: int, j: int) -> float:
    dx, dy, dz = points[i, 0] - points[j, 0], points[i, 1] - points[j, 1], points[i, 2] - points[j, 2]
    return np.sqrt(dx * dx + dy * dy + dz * dz)


@kernel(fastmath=True)
def tour(points: np.ndarray) -> np.ndarray:
    """A short path through `points` [n, 3]: a space-filling curve, untangled by 2-opt moves."""
    order = curve_order(points)
    for _ in range(4):
        for i in range(len(order) - 3):
            for j in range(i + 2, min(len(order) - 1, i + _STRETCH)):
                a, b, c, d = order[i], order[i + 1], order[j], order[j + 1]
                if _apart(points, a, c) + _apart(points, b, d) < _apart(points, a, b) + _apart(points, c, d):
                    for k in range((j - i) // 2):
                        order[i + 1 + k], order[j - k] = order[j - k], order[i + 1 + k]
    return order


@kernel(fastmath=True)
def _flips(leaf: np.ndarray, points: np.ndarray, first: np.ndarray, slope: float) -> tuple[np.ndarray, ...]:
    """Each change of a unit's gain along the tour: where each point's end, the unit, and the change to its map."""
    width, one = len(leaf), np.float32(1)
    flipped = np.zeros((len(points), -(-width // 8) * 8), np.int8)  # 1 where a unit turns on, -1 where off
    on, total = np.zeros(width, np.int8), 0
    for p in range(len(points)):
        x, y, z, row = points[p, 0], points[p, 1], points[p, 2], flipped[p]
        for u in range(width):
            now = np.int8(leaf[u] + first[0, u] * x + first[1, u] * y + first[2, u] * z > 0)
            row[u], on[u] = now - on[u], now
    eights = flipped.view(np.uint64)
    groups, ends = np.empty(eights.shape[1] + 1, np.uint32), np.empty(len(points), np.int64)
    units = np.empty(len(points) * width + 8, np.uint32)  # only the pages that are used cost anything
    for p in range(len(points)):
        count = 0
        for group in range(eights.shape[1]):
            groups[count] = 8 * group
            count += eights[p, group] != 0
        for slot in range(count):
            for u in range(groups[slot], groups[slot] + 8):
                units[total] = u
                total += flipped[p, u] != 0
        ends[p] = total
    change = np.empty((total, 4), leaf.dtype)
    for p in range(len(points)):
        for k in range(ends[p - 1] if p else 0, ends[p]):
            u = units[k]
            step = np.float32(flipped[p, u]) * (one - slope)
            change[k, 0], change[k, 1] = step * first[0, u], step * first[1, u]
            change[k, 2], change[k, 3] = step * first[2, u], step * leaf[u]
    return ends, units, change


@intrinsic
def _follow(
    _: Any, points: Any, ends: Any, units: Any, change: Any, rows: Any, start: Any, third: Any, slope: Any, sums: Any
) -> Any:
    """One block of second-layer units along the whole tour, with its affine map in registers.

    For each point p: affine[c] += change[k, c] · rows[units[k]] over its flips, and then
    sums[p, axis] += third[axis] · lrelu((x, y, z, 1) · affine). `affine` begins as `start`.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        v = Vectors(context, builder, signature, arguments, points.dtype)
        points_, ends_, units_, change_, rows_, start_, third_, slope_, sums_ = range(9)
        affine = [cgutils.alloca_once_value(builder, v.load(start_, c, 0)) for c in range(4)]
        done = cgutils.alloca_once_value(builder, context.get_constant(types.intp, 0))
        with cgutils.for_range(builder, v.length(points_)) as point:
            end = v.item(ends_, point.index)
            with cgutils.for_range(builder, end, start=builder.load(done)) as flip:
                row = v.load(rows_, builder.zext(v.item(units_, flip.index), end.type), 0)
                for c, total in enumerate(affine):
                    builder.store(v.fma(v.spread(v.item(change_, flip.index, c)), row, builder.load(total)), total)
            builder.store(end, done)
            value = builder.load(affine[3])
            for axis in range(3):
                value = v.fma(v.spread(v.item(points_, point.index, axis)), builder.load(affine[axis]), value)
            leak = builder.fmul(value, v.spread(arguments[slope_]))
            value = builder.select(builder.fcmp_ordered(">", value, leak), value, leak)
            for axis in range(3):
                v.store(
                    v.fma(v.load(third_, axis, 0), value, v.load(sums_, point.index, axis, 0)),
                    sums_,
                    point.index,
                    axis,
                    0,
                )

    return types.void(points, ends, units, change, rows, start, third, slope, sums), generate


@parallel_kernel(fastmath=True)
def _decode(
    leaves: np.ndarray, points: np.ndarray, first: np.ndarray, second: np.ndarray, starts: np.ndarray,
    third: np.ndarray, slope: float, out: np.ndarray,
) -> None:  # fmt: skip
    for leaf in prange(len(leaves)):
        _decode_leaf(leaves[leaf], points, first, second, starts[leaf], third, slope, out[leaf])


@kernel(fastmath=True)
def _decode_leaf(
    leaf: np.ndarray, points: np.ndarray, first: np.ndarray, second: np.ndarray, start: np.ndarray,
    third: np.ndarray, slope: float, out: np.ndarray,
) -> None:  # fmt: skip
    for begin in range(0, len(points), _STRETCH):
        some = points[begin : begin + _STRETCH]
        ends, units, change = _flips(leaf, some, first, slope)
        sums = np.zeros((len(some), 3, COLUMNS), leaf.dtype)
        for block in range(len(second)):
            _follow(some, ends, units, change, second[block], start[block], third[block], slope, sums)  # type: ignore[call-arg]
        for p in range(len(some)):
            for axis in range(3):
                total = sums[p, axis, 0]
                for lane in range(1, COLUMNS):
                    total += sums[p, axis, lane]
                out[begin + p, axis] = total


def _blocks(values: np.ndarray) -> np.ndarray:
    """[..., blocks, rows, COLUMNS] from [..., rows, columns]."""
    if spare := -values.shape[-1] % COLUMNS:
        values = np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, spare)])
    return np.ascontiguousarray(values.reshape(*values.shape[:-1], -1, COLUMNS).swapaxes(-2, -3))


def decode(
    leaves: np.ndarray, points: np.ndarray, order: np.ndarray, first: np.ndarray, second: np.ndarray,
    all_off: np.ndarray, third: np.ndarray, slope: float,
) -> np.ndarray:  # fmt: skip
    """[leaves, points, 3]: third · lrelu(lrelu(leaf + point · first) · secondᵀ + bias), visiting points in `order`.

    `all_off` [leaves, 4, width] is each leaf's affine map with every first-layer unit on its leaky side.
    """
    out = np.empty((len(leaves), len(points), 3), leaves.dtype)
    blocks = _blocks(second.T), _blocks(all_off), _blocks(third)
    _decode(leaves, points[order], first, *blocks, leaves.dtype.type(slope), out)
    return out.take(order.argsort(), axis=1)

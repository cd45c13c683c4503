"""Exact farthest-point sampling that touches only the buckets near each new point."""

import numpy as np
from numba import prange

from pt2pc_ray.ops.cpu.buckets import WIDTH, bucketed, gap
from pt2pc_ray.ops.cpu.jit import kernel, parallel_kernel


@kernel()
def _sample(points: np.ndarray, picks: np.ndarray, bits: np.dtype) -> None:
    """No fast-math: distances must round as the portable form's do, or near-ties would differ."""
    index, xyz, boxes = bucketed(points)
    count, width = index.shape  # a width that the compiler can't see is vectorised, not unrolled
    nearest = np.full((count, WIDTH), np.inf, points.dtype)
    reach = np.full(count, np.inf, points.dtype)  # the largest of each bucket's `nearest`
    # Non-negative floats order as their bits do, and integer maxima vectorise.
    nearest_bits, reach_bits = nearest.view(bits), reach.view(bits)
    holder = np.zeros(count, np.int32)  # the first point at that reach
    near, todo = np.zeros(-(-count // 8) * 8, np.uint8), np.empty(count + 8, np.int32)
    eights = near.view(np.uint64)
    none = np.int32(len(points))
    pick = np.int32(0)
    for step in range(len(picks)):
        picks[step] = pick
        x, y, z = points[pick, 0], points[pick, 1], points[pick, 2]
        for b in range(count):
            dx, dy = gap(boxes[0, b], boxes[3, b], x, x), gap(boxes[1, b], boxes[4, b], y, y)
            dz = gap(boxes[2, b], boxes[5, b], z, z)
            near[b] = dx * dx + dy * dy + dz * dz < reach[b]
        pending = 0
        for group in range(len(eights)):
            if eights[group]:
                for b in range(8 * group, 8 * group + 8):
                    todo[pending] = b
                    pending += near[b]
        for slot in range(pending):
            b = np.uint32(todo[slot])  # type: ignore[assignment]
            for i in range(width):
                dx, dy, dz = xyz[b, 0, i] - x, xyz[b, 1, i] - y, xyz[b, 2, i] - z
                nearest[b, i] = min(nearest[b, i], dx * dx + dy * dy + dz * dz)
            reach_bits[b], holder[b] = _first_largest(nearest_bits[b], index[b], none)
        _, pick = _first_largest(reach_bits, holder, none)


@kernel(inline="always")
def _first_largest(values: np.ndarray, names: np.ndarray, none: np.int32) -> tuple[int, np.int32]:
    largest = values[0]
    for i in range(len(values)):
        largest = max(largest, values[i])
    first = none
    for i in range(len(values)):
        name = names[i]
        first = min(first, name if values[i] == largest else none)
    return largest, first


@parallel_kernel()
def _sample_all(points: np.ndarray, offsets: np.ndarray, picks: np.ndarray, bits: np.dtype) -> None:
    for cloud in prange(len(picks)):
        _sample(points[offsets[cloud] : offsets[cloud + 1]], picks[cloud], bits)


def farthest_ragged(points: np.ndarray, offsets: np.ndarray, n: int) -> np.ndarray:
    """[clouds, n] indices into each cloud `points[offsets[i]:offsets[i + 1]]`."""
    picks = np.empty((len(offsets) - 1, n), np.int64)
    _sample_all(points, offsets, picks, np.dtype(f"i{points.itemsize}"))
    return picks


def farthest(points: np.ndarray, n: int) -> np.ndarray:
    """[n] indices into one cloud."""
    picks = np.empty(n, np.int64)
    _sample(np.require(points, requirements=["C", "W"]), picks, np.dtype(f"i{points.itemsize}"))
    return picks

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
    marked, todo = np.zeros(-(-count // 8) * 8, np.uint8), np.empty(count + 8, np.int32)
    eights = marked.view(np.uint64)
    none = np.int32(len(points))
    pick = np.int32(0)
    for step in range(len(picks)):
        picks[step] = pick
        x, y, z = points[pick, 0], points[pick, 1], points[pick, 2]
        for b in range(count):
            dx, dy = gap(boxes[0, b], boxes[3, b], x, x), gap(boxes[1, b], boxes[4, b], y, y)
            dz = gap(boxes[2, b], boxes[5, b], z, z)
            marked[b] = dx * dx + dy * dy + dz * dz < reach[b]
        for slot in range(_listed(marked, eights, todo)):
            b = np.uint32(todo[slot])  # type: ignore[assignment]
            for i in range(width):
                dx, dy, dz = xyz[b, 0, i] - x, xyz[b, 1, i] - y, xyz[b, 2, i] - z
                nearest[b, i] = min(nearest[b, i], dx * dx + dy * dy + dz * dz)
            reach_bits[b] = _largest(nearest_bits[b])
        largest, pick = _largest(reach_bits), none
        for b in range(count):
            marked[b] = reach_bits[b] == largest
        for slot in range(_listed(marked, eights, todo)):
            b = np.uint32(todo[slot])  # type: ignore[assignment]
            for i in range(width):
                name = index[b, i]
                pick = min(pick, name if nearest_bits[b, i] == largest else none)


@kernel(inline="always")
def _listed(marked: np.ndarray, eights: np.ndarray, todo: np.ndarray) -> int:
    """Puts the marked buckets in `todo`, and counts them. `eights` views the marks eight at a time."""
    found = 0
    for group in range(len(eights)):
        if eights[group]:
            for b in range(8 * group, 8 * group + 8):
                todo[found] = b
                found += marked[b]
    return found


@kernel(inline="always")
def _largest(values: np.ndarray) -> int:
    largest = values[0]
    for i in range(len(values)):
        largest = max(largest, values[i])
    return largest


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

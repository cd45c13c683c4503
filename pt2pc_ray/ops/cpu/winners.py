"""Which point wins each channel of a per-point MLP, in far fewer operations than running it on every point.

Over a small patch of a cloud most units keep their sign, and so are linear. Every layer's output there is
a combination of a few basis functions: x, y, z, 1, and relu(unit) for the units that do change sign.
The network is applied to those coefficients, and a channel is only evaluated on the patch's points if
the basis functions' ranges allow it to beat its best so far.
"""

from collections.abc import Sequence

import numpy as np
from numba import prange

from pt2pc_ray.ops.cpu.buckets import curve_order
from pt2pc_ray.ops.cpu.jit import kernel, parallel_kernel
from pt2pc_ray.ops.cpu.products import ROWS, padded, product

_PATCH = 128  # points
_CHANNELS = 112  # evaluated at a time, so that their values stay in cache
_ONE = 3  # the constant's place in the basis


def patchwise_winners(points: np.ndarray, layers: Sequence[tuple[np.ndarray, np.ndarray]], slope: float) -> np.ndarray:
    """[sets, channels] for `points` [sets, n, 3] and layers of weight [out, in] and bias."""
    widths = np.array([len(bias) for _, bias in layers])
    transposed = np.zeros((len(layers), max(3, *widths[:-1]) + 1, padded(widths.max())), points.dtype)
    for own, (weight, bias) in zip(transposed, layers):
        own[: weight.shape[1], : len(bias)], own[-1, : len(bias)] = weight.T, bias
    out = np.zeros((len(points), widths[-1]), np.int32)
    _search_all(points, transposed, widths, points.dtype.type(slope), padded(widths[:-1].max()), out)
    return out


@parallel_kernel()
def _search_all(
    points: np.ndarray, layers: np.ndarray, widths: np.ndarray, slope: float, hidden: int, out: np.ndarray
) -> None:
    for turn in prange(len(points)):
        # Threads get runs of turns, and real sets cost more than fake ones, so deal the sets out alternately.
        half = (len(points) + 1) // 2
        index = 2 * np.intp(turn) if turn < half else 2 * (np.intp(turn) - half) + 1
        _search(points[index], layers, widths, slope, hidden, out[index])


@kernel(fastmath=True)
def _search(
    points: np.ndarray, layers: np.ndarray, widths: np.ndarray, slope: float, hidden: int, out: np.ndarray
) -> None:
    order, most = curve_order(points), 4 + widths[:-1].sum() + ROWS
    basis, ranges = np.zeros((_PATCH, most | 1), points.dtype), np.zeros((2, most), points.dtype)
    terms, gained = np.empty((most, layers.shape[2]), points.dtype), np.zeros((most, hidden), points.dtype)
    values, gain = np.empty((_PATCH, hidden), points.dtype), np.empty((3, hidden), points.dtype)
    chosen, scores = np.zeros((most, _CHANNELS), points.dtype), np.empty((_PATCH, _CHANNELS), points.dtype)
    best = np.full(len(out), -1e30, points.dtype)
    patches = -(-len(points) // _PATCH)
    # Far-apart patches first: good early bests rule out most channels of the later ones.
    for patch in np.argsort((np.arange(patches) * 0.618) % 1):
        members = order[patch * _PATCH : (patch + 1) * _PATCH]
        for axis in range(3):
            low = high = points[members[0], axis]
            for p in range(len(members)):
                basis[p, axis] = value = points[members[p], axis]
                low, high = min(low, value), max(high, value)
            ranges[0, axis], ranges[1, axis] = low, high
        basis[:, _ONE], ranges[:, _ONE] = 1, 1
        for c in range(widths[0]):
            for axis in range(3):
                terms[axis, c] = layers[0, axis, c]
            terms[_ONE, c] = layers[0, -1, c]
        rank = 4
        for layer in range(1, len(widths)):
            product(basis, terms, values, len(members), rank, widths[layer - 1])
            rank = _advance(
                values[: len(members)],
                layers[layer],
                widths[layer - 1],
                widths[layer],
                slope,
                rank,
                basis,
                ranges,
                terms,
                gained,
                gain,
            )
        _contest(members, rank, basis, ranges, terms, chosen, scores, best, out)


@kernel(fastmath=True)
def _advance(
    values: np.ndarray, layer: np.ndarray, width: int, next_width: int, slope: float, rank: int,
    basis: np.ndarray, ranges: np.ndarray, terms: np.ndarray, gained: np.ndarray, scratch: np.ndarray,
) -> int:  # fmt: skip
    """Through one activation and the next linear layer: lrelu(a) = slope · a + (1 - slope) · relu(a)."""
    low, high, gain, one = scratch[0], scratch[1], scratch[2], np.float32(1)
    low[:], high[:] = 1e30, -1e30
    for p in range(0, len(values), 2):
        first, second = values[p], values[min(p + 1, len(values) - 1)]
        for c in range(width):
            low[c], high[c] = min(low[c], min(first[c], second[c])), max(high[c], max(first[c], second[c]))
    for c in range(width):
        gain[c] = one if low[c] >= 0 else slope
    for k in range(rank):
        for c in range(width):
            gained[k, c] = terms[k, c] * gain[c]
    product(gained, layer, terms, rank, width, next_width)
    bias = layer[len(layer) - 1]
    for c in range(next_width):
        terms[_ONE, c] += bias[c]
    for unit in range(width):
        if low[unit] < 0 < high[unit]:
            for p in range(len(values)):
                basis[p, rank] = max(values[p, unit], np.float32(0))
            ranges[0, rank], ranges[1, rank] = 0, high[unit]
            target, source = terms[rank], layer[unit]
            for c in range(next_width):
                target[c] = source[c] * (one - slope)
            rank += 1
    return rank


@kernel(fastmath=True)
def _contest(
    members: np.ndarray, rank: int, basis: np.ndarray, ranges: np.ndarray, terms: np.ndarray,
    chosen: np.ndarray, scores: np.ndarray, best: np.ndarray, out: np.ndarray,
) -> None:  # fmt: skip
    bound = np.zeros_like(best)
    for k in range(rank):
        low, high, row = ranges[0, k], ranges[1, k], terms[k]
        for c in range(len(bound)):
            bound[c] += max(row[c] * low, row[c] * high)
    hopeful, count = np.empty(len(best) + 1, np.uint32), 0
    for c in range(len(best)):
        hopeful[count] = c
        count += bound[c] > best[c]
    top, where = np.empty(_CHANNELS, best.dtype), np.empty(_CHANNELS, np.int32)
    for start in range(0, count, _CHANNELS):
        channels = hopeful[start : min(count, start + _CHANNELS)]
        for k in range(rank):
            for n in range(len(channels)):
                chosen[k, n] = terms[k, channels[n]]
        product(basis, chosen, scores, len(members), rank, len(channels))
        top[:], where[:] = -1e30, 0
        whole = (len(channels) + 15) // 16 * 16
        for p in range(len(members)):
            row, name = scores[p], np.int32(p)
            for n in range(whole):
                value, most = row[n], top[n]
                where[n] = max(where[n], name if value > most else np.int32(0))
                top[n] = max(most, value)
        for n in range(len(channels)):
            if top[n] > best[channels[n]]:
                best[channels[n]], out[channels[n]] = top[n], members[where[n]]

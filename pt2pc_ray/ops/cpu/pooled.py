"""Kernels of the max-pooled PointNet: finding winners, and one dot product a channel."""

import numpy as np
from numba import prange

from pt2pc_ray.ops.cpu.jit import parallel_kernel


@parallel_kernel()
def first_largest(bits: np.ndarray) -> np.ndarray:
    """[sets, channels]: the first p with the largest of the bfloat16 values [sets, p, channels], given as int16."""
    out = np.zeros((len(bits), bits.shape[2]), np.int32)
    for s in prange(len(bits)):
        best, index = np.full(bits.shape[2], -(2**15), np.int32), out[s]
        for p in range(bits.shape[1]):
            row, name = bits[s, p], np.int32(p)
            for c in range(len(best)):
                value = np.int32(row[c] ^ (row[c] >> 15 & 0x7FFF))  # negative floats order against their bits
                index[c] = max(index[c], name if value > best[c] else np.int32(0))
                best[c] = max(best[c], value)
    return out


@parallel_kernel()
def distinct(winners: np.ndarray, points: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct winners as indices into all sets' points, and each winner's row among them."""
    sets, channels = winners.shape
    row = np.zeros((sets, points), np.int32)
    for s in prange(sets):
        for c in range(channels):
            row[s, winners[s, c]] = 1
    flat, found, count = row.reshape(-1), np.empty(sets * channels + 1, np.int64), 0
    for i in range(len(flat)):
        found[count], won = i, flat[i]
        flat[i] = count
        count += won
    rows = np.empty((sets, channels), np.int64)
    for s in range(sets):
        for c in range(channels):
            rows[s, c] = row[s, winners[s, c]]
    return found[:count], rows


# The next three are the derivatives of Σ scale[s, c] · hidden[rows[s, c]] · weight[c] in each factor.


@parallel_kernel(fastmath=True)
def by_scale(rows: np.ndarray, hidden: np.ndarray, weight: np.ndarray, out: np.ndarray) -> None:
    for s in prange(len(rows)):
        for c in range(rows.shape[1]):
            h, w, total = hidden[rows[s, c]], weight[c], out[s, c]
            for k in range(len(w)):
                total += h[k] * w[k]
            out[s, c] = total


@parallel_kernel(fastmath=True)
def by_hidden(rows: np.ndarray, scale: np.ndarray, weight: np.ndarray, out: np.ndarray) -> None:
    for s in prange(len(rows)):  # sets share no row
        for c in range(rows.shape[1]):
            target, w, factor = out[rows[s, c]], weight[c], scale[s, c]
            for k in range(len(w)):
                target[k] += factor * w[k]


@parallel_kernel(fastmath=True)
def by_weight(rows: np.ndarray, scale: np.ndarray, hidden: np.ndarray, out: np.ndarray) -> None:
    for block in prange(-(-len(out) // 32)):
        for s in range(len(rows)):
            for c in range(32 * block, min(32 * block + 32, len(out))):
                target, h, factor = out[c], hidden[rows[s, c]], scale[s, c]
                for k in range(len(h)):
                    target[k] += factor * h[k]

"""The k smallest entries of each row, by insertion: most entries fail one comparison and are done."""

import numpy as np
from numba import prange

from pt2pc_ray.ops.cpu.jit import parallel_kernel


@parallel_kernel()
def smallest(values: np.ndarray, k: int) -> np.ndarray:
    """[rows, k] column indices, smallest value first, and the first column on a tie."""
    out = np.zeros((len(values), k), np.int64)
    for r in prange(len(values)):
        row, index, kept = values[r], out[r], np.full(k, np.inf, values.dtype)
        worst = kept[0]
        for column in range(len(row)):
            value = row[column]
            if value < worst:
                slot = k - 1
                while slot > 0 and kept[slot - 1] > value:
                    kept[slot], index[slot] = kept[slot - 1], index[slot - 1]
                    slot -= 1
                kept[slot], index[slot] = value, column
                worst = kept[k - 1]
    return out

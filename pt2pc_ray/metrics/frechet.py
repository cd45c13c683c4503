"""The Fréchet distance between two sets of features, from sums that can be gathered in pieces."""

from dataclasses import dataclass

import numpy as np

from pt2pc_ray.errors import InputError


@dataclass(frozen=True)
class Gaussian:
    mean: np.ndarray
    covariance: np.ndarray

    @staticmethod
    def of(features: np.ndarray) -> "Gaussian":
        return Gaussian.from_sums(**feature_sums(features))

    @staticmethod
    def from_sums(count: np.ndarray, total: np.ndarray, products: np.ndarray) -> "Gaussian":
        if count < 2:
            raise InputError("A covariance needs at least two shapes.")
        mean = total / count
        return Gaussian(mean, (products - count * np.outer(mean, mean)) / (count - 1))

    def root(self) -> np.ndarray:
        values, vectors = np.linalg.eigh(self.covariance)
        # What is left of a zero eigenvalue after rounding would grow by half its digits under the root.
        values[values < 1e-13 * max(values.max(), float(self.mean @ self.mean))] = 0
        return vectors * np.sqrt(values) @ vectors.T


def feature_sums(features: np.ndarray) -> dict[str, np.ndarray]:
    rows = np.asarray(features, np.float64)
    if rows.ndim != 2 or not np.isfinite(rows).all():
        raise InputError(f"Features should be finite, of shape [shapes, width], not {list(rows.shape)}.")
    return {"count": np.array(len(rows)), "total": rows.sum(0), "products": rows.T @ rows}


def frechet_distance(a: Gaussian | np.ndarray, b: Gaussian | np.ndarray) -> float:
    """Eq. 15, for features [shapes, width] or their Gaussians.

    Tr (Σa Σb)^½ is the sum of the singular values of Σa^½ Σb^½, which is real for any sample count.
    """
    first, second = (side if isinstance(side, Gaussian) else Gaussian.of(side) for side in (a, b))
    if first.mean.shape != second.mean.shape:
        raise InputError(f"The features differ in width: {len(first.mean)} and {len(second.mean)}.")
    shared = np.linalg.svd(first.root() @ second.root(), compute_uv=False).sum()
    spreads = np.trace(first.covariance) + np.trace(second.covariance)
    return max(float(np.square(first.mean - second.mean).sum() + spreads - 2 * shared), 0.0)

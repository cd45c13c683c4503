"""Triangles of simple solids, and uniform points on triangles or from a cloud."""

import numpy as np

from pt2pc_ray.errors import InputError

_CORNERS = np.indices((2, 2, 2)).reshape(3, -1).T - 0.5
_QUADS = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]])
CUBE = _CORNERS[_QUADS[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)]  # [12, 3, 3], side 1, facing outward


def box(centre: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """[12, 3, 3]; `sides` holds the three edge vectors."""
    return CUBE @ sides + centre


def areas(triangles: np.ndarray) -> np.ndarray:
    (ux, uy, uz), (vx, vy, vz) = (triangles[:, 1] - triangles[:, 0]).T, (triangles[:, 2] - triangles[:, 0]).T
    return np.sqrt((uy * vz - uz * vy) ** 2 + (uz * vx - ux * vz) ** 2 + (ux * vy - uy * vx) ** 2) / 2


def sample_surface(triangles: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
    """`n` points, uniform by area."""
    total = np.cumsum(areas(triangles))
    if not len(total) or not total[-1] > 0:
        raise InputError("the surface has no area")
    a, b, c = triangles[np.searchsorted(total, rng.random(n) * total[-1], side="right")].transpose(1, 0, 2)
    root, along = np.sqrt(rng.random((n, 1))), rng.random((n, 1))
    return a + root * (b - a + along * (c - b))


def resample(points: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
    """`n` of the points in random order. All are used before any repeats."""
    return points[np.resize(rng.permutation(len(points)), n)]

"""JSD between where two sets of clouds put their points."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import jensenshannon

from pt2pc_ray.metrics.sets import Clouds, checked


@dataclass(frozen=True)
class Jsd:
    value: float
    """In bits."""
    outside: float
    """The share of the samples' points that lie outside the grid's ball; they count for their nearest node."""


@cache
def _grid() -> KDTree:
    nodes = np.indices((28,) * 3).reshape(3, -1).T / 27 - 0.5
    return KDTree(nodes[np.linalg.norm(nodes, axis=1) <= 0.5])


def jsd(samples: Clouds, references: Clouds) -> Jsd:
    """Both sets are scaled by the one factor that puts the references inside the ball of radius 0.5."""
    fake, real = (
        [c.points for c in checked(clouds, name)] for clouds, name in ((samples, "samples"), (references, "references"))
    )
    radius = max(float(np.linalg.norm(cloud, axis=1).max()) for cloud in real) or 1.0
    grid = _grid()
    counts = [
        sum(np.bincount(grid.query(c * (0.5 / radius))[1], minlength=grid.n) for c in side) for side in (fake, real)
    ]
    outside = sum(int((np.linalg.norm(cloud, axis=1) > radius).sum()) for cloud in fake) / sum(map(len, fake))
    return Jsd(float(jensenshannon(*counts, base=2) ** 2), outside)

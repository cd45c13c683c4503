"""MMD, COV and 1-NNA between a set of samples and a set of references, and the copy ratio."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from pt2pc_ray.errors import InputError
from pt2pc_ray.metrics.nearest import Cloud, Kind, Search

Clouds = Sequence[np.ndarray] | np.ndarray


@dataclass(frozen=True)
class SetScores:
    mmd: float
    """The mean, over references, of the distance to the nearest sample."""
    cov: float
    """The share of references that are some sample's nearest."""
    nna: float | None
    """Leave-one-out accuracy of the nearest-neighbour classifier; None for sets of unequal size."""


def checked(clouds: Clouds, name: str, kind: Kind = "chamfer") -> list[Cloud]:
    if not len(clouds) or any(np.ndim(c) != 2 or np.shape(c)[1] != 3 or not len(c) for c in clouds):
        raise InputError(f"{name} should be one or more clouds of shape [points, 3].")
    if not all(np.isfinite(cloud).all() for cloud in clouds):
        raise InputError(f"{name} has NaN or infinite coordinates.")
    if kind not in ("chamfer", "emd", "exact_emd"):
        raise InputError(f"Unknown distance '{kind}'; it can be chamfer, emd or exact_emd.")
    return [Cloud(cloud) for cloud in clouds]


def search_over(kind: Kind, **sets: Clouds) -> tuple[Search, list[range]]:
    """One search over several sets, and each set's numbers in it."""
    clouds = [cloud for name, members in sets.items() for cloud in checked(members, name, kind)]
    if kind != "chamfer" and len({len(cloud.points) for cloud in clouds}) > 1:
        raise InputError("EMD needs clouds of equal size.")
    ends = np.cumsum([0, *map(len, sets.values())])
    return Search(kind, clouds), [range(start, stop) for start, stop in pairwise(ends)]


def nearest_rows(search: Search, queries: Sequence[int], candidates: range) -> np.ndarray:
    """[queries, 2]: the nearest candidate's place, and its distance."""
    return np.array([search.nearest(query, candidates) for query in queries])


def nna_hits(own: np.ndarray, other: np.ndarray) -> np.ndarray:
    """1 where a cloud's nearest neighbour is in its own set, and a half on a tie."""
    return (np.sign(other[:, 1] - own[:, 1]) + 1) / 2


def coverage(sample_to_reference: np.ndarray, references: int) -> float:
    return len(np.unique(sample_to_reference[:, 0])) / references


def set_scores(samples: Clouds, references: Clouds, distance: Kind = "chamfer") -> SetScores:
    search, (fake, real) = search_over(distance, samples=samples, references=references)
    to_real, to_fake = nearest_rows(search, fake, real), nearest_rows(search, real, fake)
    nna = None
    if len(fake) == len(real) > 1:
        hits = (
            nna_hits(nearest_rows(search, fake, fake), to_real),
            nna_hits(nearest_rows(search, real, real), to_fake),
        )
        nna = float(np.mean(hits))
    return SetScores(float(to_fake[:, 1].mean()), coverage(to_real, len(real)), nna)


def copy_ratio(samples: Clouds, held_out: Clouds, training: Clouds) -> float:
    """The samples' mean Chamfer distance to the nearest training shape, over that of held-out real shapes.

    Well below 1 means that the samples are copies.
    """
    search, (fake, real, train) = search_over("chamfer", samples=samples, held_out=held_out, training=training)
    return float(nearest_rows(search, fake, train)[:, 1].mean() / nearest_rows(search, real, train)[:, 1].mean())


def to_unit_box(cloud: np.ndarray) -> np.ndarray:
    """A cloud with its bounding box centred, and its longest side scaled to [-1, 1]."""
    low, high = cloud.min(0), cloud.max(0)
    return (cloud - (low + high) / 2) / ((high - low).max() / 2 or 1)

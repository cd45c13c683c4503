"""Distances between whole clouds, and exact nearest-neighbour search that prunes by lower bounds."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Literal

import numpy as np

from pt2pc_ray.ops.cpu import chamfer, emd
from pt2pc_ray.ops.cpu.buckets import bucketed

Kind = Literal["chamfer", "emd", "exact_emd"]
_MARGIN = 1 - 1e-5  # bounds and distances round differently
# Rotations whose axes point in many directions: the identity, and each pair of axes turned by 45°.
_TURN = np.array([[1, 1, 0], [-1, 1, 0], [0, 0, 2**0.5]]) / 2**0.5
_FRAMES = np.concatenate([np.eye(3), *(np.roll(_TURN, n, 1) for n in range(3))]).astype(np.float32)


class Cloud:
    """A cloud with what its bounds need, worked out on first use."""

    def __init__(self, points: np.ndarray) -> None:
        self.points = np.require(points, np.float32, ["C", "W"])

    @cached_property
    def buckets(self) -> tuple[np.ndarray, np.ndarray]:
        return bucketed(self.points)[1:]

    @cached_property
    def quantiles(self) -> np.ndarray:
        """[frames, 3, bins]: means of equal runs of the sorted projections on each axis."""
        bins = math.gcd(len(self.points), 40 * 64)
        bins = next(n for n in (64, 40, 32, 20, 16, 10, 8, 5, 4, 2, 1) if bins % n == 0)
        return np.sort(_FRAMES @ self.points.T).reshape(-1, 3, bins, len(self.points) // bins).mean(-1, np.float64)


def lower_bounds(kind: Kind, a: Cloud, others: Sequence[Cloud]) -> np.ndarray:
    if kind == "chamfer":
        n, boxes, bound = len(a.points), a.buckets[1], chamfer.one_way_bound
        return _MARGIN * np.array(
            [bound(n, boxes, b.buckets[1]) + bound(len(b.points), b.buckets[1], boxes) for b in others]
        )
    # Any matching moves points along an axis at least as far as sorting does, and by Jensen's
    # inequality the mean length of its moves is at least the length of those three means.
    along = np.abs(np.stack([b.quantiles for b in others]) - a.quantiles).mean(-1)
    return _MARGIN * np.linalg.norm(along, axis=-1).max(-1)


def bounded_distance(kind: Kind, a: Cloud, b: Cloud, cutoff: float = 1e30) -> tuple[float, bool]:
    """(distance, True), or (a lower bound above `cutoff`, False). The distance doesn't depend on `cutoff`."""
    if kind == "chamfer":
        there = chamfer.one_way(len(a.points), *a.buckets, *b.buckets, cutoff)
        total = there + (
            chamfer.one_way(len(b.points), *b.buckets, *a.buckets, cutoff - there) if there <= cutoff else 0
        )
        return total, total <= cutoff * _MARGIN
    from pt2pc_ray.ops.earth_movers import GAP, exact_emd

    upper, lower = emd.auction(a.points, b.points, GAP, cutoff)
    if lower > cutoff:
        return lower, False
    return upper if kind == "emd" and upper <= lower * (1 + GAP) else exact_emd(a.points, b.points), True


def smallest(bounds: np.ndarray, measure: Callable[[int, float], tuple[float, bool]]) -> tuple[int, float]:
    """The first index with the least distance. Candidates go by their bounds, until one passes the best."""
    best, winner = 1e30, -1
    for index in map(int, np.argsort(bounds, kind="stable")):
        if bounds[index] > best:
            break
        distance, complete = measure(index, best * 1.001)
        if complete and (distance, index) < (best, winner):
            best, winner = distance, index
    return winner, best


class Search:
    """Nearest neighbours among numbered clouds. What is learnt of a pair serves both of its directions."""

    def __init__(self, kind: Kind, clouds: Sequence[Cloud]) -> None:
        self.kind, self.clouds = kind, clouds
        self._known: dict[tuple[int, int], tuple[float, bool]] = {}

    def nearest(self, query: int, candidates: range) -> tuple[int, float]:
        """The place in `candidates` of the nearest other cloud, and its distance."""
        bounds = lower_bounds(self.kind, self.clouds[query], [self.clouds[n] for n in candidates])
        if query in candidates:
            bounds[candidates.index(query)] = np.inf
        return smallest(bounds, lambda place, cutoff: self._measure(*sorted((query, candidates[place])), cutoff=cutoff))

    def _measure(self, *pair: int, cutoff: float) -> tuple[float, bool]:
        first, second = pair
        distance, complete = self._known.get((first, second), (0.0, False))
        if not complete and distance <= cutoff:
            self._known[first, second] = bounded_distance(self.kind, self.clouds[first], self.clouds[second], cutoff)
        return self._known[first, second]

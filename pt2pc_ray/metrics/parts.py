"""The paper's coverage and diversity (Eq. 12 to 14), between whole shapes and between matched parts."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.optimize import linear_sum_assignment

from pt2pc_ray.errors import InputError
from pt2pc_ray.metrics.nearest import Cloud, Kind, bounded_distance, lower_bounds, smallest
from pt2pc_ray.metrics.sets import Clouds, nearest_rows, search_over
from pt2pc_ray.trees.tree import PartTree


def match_parts(tree: PartTree, cost: np.ndarray) -> tuple[list[int], list[int]]:
    """The cheapest pairing of two shapes' leaves, as an index into `cost` [leaves, leaves].

    Only siblings with identical subtrees may swap, and they take their parts with them.
    """

    def match(a: PartTree, a_first: int, b: PartTree, b_first: int) -> tuple[float, list[tuple[int, int]]]:
        if not a.children:
            return cost[a_first, b_first], [(a_first, b_first)]
        groups: dict[object, tuple[list, list]] = defaultdict(lambda: ([], []))
        for side, (parent, first) in enumerate(((a, a_first), (b, b_first))):
            for child, leaf in parent.children_at(first):
                groups[child.key][side].append((child, leaf))
        total, pairs = 0.0, list[tuple[int, int]]()
        for rows, columns in groups.values():
            options = [[match(*row, *column) for column in columns] for row in rows]
            for i, j in zip(*linear_sum_assignment([[option[0] for option in row] for row in options])):
                total, pairs = total + options[i][j][0], pairs + options[i][j][1]
        return total, pairs

    pairs = match(tree, 0, tree, 0)[1]
    return [a for a, _ in pairs], [b for _, b in pairs]


class _PartPair:
    """Two shapes' part EMDs: bounds at first, and worked out only for the pairs that a best match wants."""

    def __init__(self, tree: PartTree, a: list[Cloud], b: list[Cloud], kind: Kind) -> None:
        self.tree, self.a, self.b, self.kind = tree, a, b, kind
        self.cost, self.known = np.full((len(a), len(b)), np.inf), np.zeros((len(a), len(b)), bool)
        paths = np.array(tree.leaf_paths)
        for leaf, path in enumerate(paths):
            alike = np.flatnonzero(paths == path)
            self.cost[leaf, alike] = lower_bounds(kind, a[leaf], [b[n] for n in alike])

    def bound(self) -> float:
        return float(self.cost[match_parts(self.tree, self.cost)].mean())

    def distance(self, cutoff: float = 1e30) -> tuple[float, bool]:
        while True:
            pairs = match_parts(self.tree, self.cost)
            if self.known[pairs].all():
                return float(self.cost[pairs].mean()), True
            for i, j in zip(*pairs):
                if not self.known[i, j]:
                    self.cost[i, j], self.known[i, j] = bounded_distance(self.kind, self.a[i], self.b[j])
                    if self.cost[pairs].mean() > cutoff and (bound := self.bound()) > cutoff:
                        return bound, False


def _shapes(tree: PartTree, shapes: Clouds) -> list[list[Cloud]]:
    if not len(shapes) or any(np.shape(parts) != (tree.leaf_count, np.shape(shapes[0])[1], 3) for parts in shapes):
        raise InputError(f"Each shape should be [{tree.leaf_count} leaves, points, 3], with equal point counts.")
    return [[Cloud(part) for part in parts] for parts in shapes]


def part_distance(tree: PartTree, a: np.ndarray, b: np.ndarray, distance: Kind = "emd") -> float:
    """Eq. 13: the mean EMD between matched parts [leaves, points, 3]."""
    first, second = _shapes(tree, [a, b])
    return _PartPair(tree, first, second, distance).distance()[0]


def shape_coverage(real: Clouds, generated: Clouds, distance: Kind = "emd") -> float:
    """Eq. 12 for one tree: the mean, over its real clouds, of the EMD to the nearest generated one."""
    search, (references, samples) = search_over(distance, real=real, generated=generated)
    return float(nearest_rows(search, references, samples)[:, 1].mean())


def part_coverage(tree: PartTree, real: Clouds, generated: Clouds, distance: Kind = "emd") -> float:
    """Eq. 12 for one tree, by `part_distance`."""
    shapes = _shapes(tree, [*real, *generated])

    def nearest(reference: list[Cloud]) -> float:
        pairs = [_PartPair(tree, reference, sample, distance) for sample in shapes[len(real) :]]
        return smallest(np.array([pair.bound() for pair in pairs]), lambda n, cutoff: pairs[n].distance(cutoff))[1]

    return float(np.mean([nearest(reference) for reference in shapes[: len(real)]]))


def _mean_over_ordered_pairs(distances: Sequence[float], n: int) -> float:
    return 2 * sum(distances) / n**2  # the zero diagonal counts


def shape_diversity(generated: Clouds, distance: Kind = "emd") -> float:
    """Eq. 14 for one tree's clouds."""
    clouds = search_over(distance, generated=generated)[0].clouds
    return _mean_over_ordered_pairs(
        [bounded_distance(distance, a, b)[0] for a, b in combinations(clouds, 2)], len(clouds)
    )


def part_diversity(tree: PartTree, generated: Clouds, distance: Kind = "emd") -> float:
    """Eq. 14 for one tree, by `part_distance`."""
    pairs = combinations(_shapes(tree, generated), 2)
    return _mean_over_ordered_pairs([_PartPair(tree, a, b, distance).distance()[0] for a, b in pairs], len(generated))

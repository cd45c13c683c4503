"""Which samples each metric asks for. A sample is named by its tree's number and its draw under that tree."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from pt2pc_ray.config.evaluate import DIVERSITY_SAMPLES, FPD_SAMPLES, Protocol
from pt2pc_ray.data.dataset import Dataset, Entry
from pt2pc_ray.errors import InputError
from pt2pc_ray.store.location import Location
from pt2pc_ray.store.manifest import Manifest, require_empty
from pt2pc_ray.trees.tree import PartTree


@dataclass(frozen=True, slots=True)
class Ask:
    tree: PartTree | None
    number: int  # of the tree, in the split
    draw: int
    index: int  # in the metric's whole list; an unconditional generator goes by this


class Conditions:
    def __init__(self, entries: Sequence[Entry], config: Protocol) -> None:
        self.entries, self.config = entries, config
        counts = Counter(entry.tree for entry in entries)
        self.trees = sorted(counts, key=lambda tree: (-counts[tree], str(tree)))
        self.counts = [counts[tree] for tree in self.trees]
        number = {tree: n for n, tree in enumerate(self.trees)}
        self.numbers = [number[entry.tree] for entry in entries]

    def _asks(self, numbers: Iterable[int]) -> list[Ask]:
        drawn, asks = Counter[int](), []
        for index, number in enumerate(numbers):
            asks.append(Ask(self.trees[number], number, drawn[number], index))
            drawn[number] += 1
        return asks

    def paired(self, rounds: int = 1) -> list[Ask]:
        """One under each real shape's tree, `rounds` times over."""
        return self._asks(self.numbers * rounds)

    @cached_property
    def for_fpd(self) -> list[Ask]:
        """Each under the tree of a real shape drawn at random."""
        shapes = np.random.default_rng(self.config.seed).integers(
            len(self.numbers), size=self.config.samples or FPD_SAMPLES
        )
        return self._asks(self.numbers[shape] for shape in shapes)

    @cached_property
    def scored_trees(self) -> list[int]:
        order = np.random.default_rng(self.config.seed).permutation(len(self.trees))
        return sorted(order[: self.config.max_trees].tolist())

    def draws(self, metric: str) -> int:
        """Samples a tree, for the metrics that go tree by tree."""
        if metric == "his" and self.config.samples:
            return -(-self.config.samples // len(self.scored_trees))
        return DIVERSITY_SAMPLES if metric.endswith("-div") else self.config.per_tree

    def under(self, number: int, count: int) -> list[Ask]:
        first = self.scored_trees.index(number) * count
        return [Ask(self.trees[number], number, draw, first + draw) for draw in range(count)]

    def demand(self, metric: str) -> tuple[Counter[int], int]:
        """How many samples a metric needs under each tree, and how many in all."""
        if metric == "his" or metric.endswith(("-cov", "-div")):
            needed = Counter(dict.fromkeys(self.scored_trees, self.draws(metric)))
        else:
            needed = Counter(
                ask.number for ask in (self.for_fpd if metric == "fpd" else self.paired(1 + (metric == "spread")))
            )
        return needed, needed.total()


class ConditionsManifest(Manifest):
    FILE: ClassVar[str] = "conditions.json"
    KIND: ClassVar[str] = "a folder of conditions"

    conditions: list[dict[str, Any]]
    """For each tree: `name` of the file to write, `samples` that it should hold, `tree`, `text` and `leaves`."""


def export_conditions(dataset: Dataset, config: Protocol, out: Location) -> ConditionsManifest:
    """The trees that an evaluation with these settings will ask for, for someone else's generator."""
    require_empty(out)
    listed = []
    for split in config.split:
        conditions, needed = Conditions(dataset.entries(split), config), Counter[int]()
        for metric in config.chosen():
            needed |= conditions.demand(metric)[0]
        for number, count in sorted(needed.items()):
            if not (tree := conditions.trees[number]):
                raise InputError(f"{dataset.folder} has no trees. Give `evaluate` one array of shapes x points x 3.")
            facts = {"samples": count, "text": tree.text, "leaves": tree.leaf_paths, "tree": tree.to_json()}
            listed.append({"name": f"{split}-{number:04d}", **facts})
    (manifest := ConditionsManifest(conditions=listed)).write(out)
    return manifest

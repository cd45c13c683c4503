"""Each metric as pieces of work, and the way from their arrays to its value."""

import io
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from pt2pc_ray.evaluation.entrants import RealShapes
from pt2pc_ray.evaluation.results import Entry
from pt2pc_ray.evaluation.scoring import Arrays, Piece, Setup
from pt2pc_ray.metrics.frechet import Gaussian, frechet_distance
from pt2pc_ray.metrics.sets import coverage, nna_hits
from pt2pc_ray.store.location import Location
from pt2pc_ray.store.manifest import digest


@dataclass(frozen=True)
class Shelf:
    """Finished pieces, named by a hash of all that they depend on. Those of real shapes outlive the evaluation."""

    setup: Setup
    scorer_hashes: dict[str, str]
    pieces: Location
    cache: Location

    def file(self, piece: Piece) -> Location:
        config, entrant = (
            self.setup.config,
            None if piece.entrant is None else self.setup.entrants[piece.entrant],
        )
        networks = {"features": "pointnet", "his": "hierinsseg", "gallery": "hierinsseg"}
        settings = {"normalise", "emd"} | ({"seed", "samples", "per_tree", "max_trees"} if entrant else set())
        name = digest(
            piece.task,
            piece.split,
            piece.arguments,
            self.setup.dataset.manifest.content_hash,
            entrant and entrant.content_hash,
            self.scorer_hashes.get(networks.get(piece.task, "")),
            config.model_dump(include=settings),
        )
        return (self.cache if entrant is None or isinstance(entrant, RealShapes) else self.pieces) / f"{name}.npz"

    def read(self, piece: Piece) -> Arrays:
        return dict(np.load(io.BytesIO(self.file(piece).read())))

    def values(self, pieces: list[Piece]) -> np.ndarray:
        return np.concatenate([self.read(piece)["values"] for piece in pieces])

    def gaussian(self, pieces: list[Piece]) -> Gaussian:
        total: Arrays = {}
        for piece in pieces:
            arrays = self.read(piece)
            total = {key: total.get(key, 0) + arrays[key] for key in ("count", "total", "products")}
        return Gaussian.from_sums(**total)


def _spans(count: int, size: int) -> Iterator[tuple[int, int]]:
    return ((start, min(start + size, count)) for start in range(0, count, size))


class Row:
    """One entrant on one split. How it is cut into pieces never depends on the actors."""

    def __init__(self, shelf: Shelf, number: int, split: str, real_stats: Gaussian | None) -> None:
        self.shelf, self.number, self.split, self.real_stats = shelf, number, split, real_stats
        self.entrant, self.conditions = shelf.setup.entrants[number], shelf.setup.conditions[split]
        self.is_real, self.count = isinstance(self.entrant, RealShapes), len(self.conditions.entries)
        self.entry = Entry(name=self.entrant.name, model=self.entrant.model, split=split)
        self.pieces: list[Piece] = []
        self.samples: dict[str, int] = {}
        self._finishers: list[Callable[[], None]] = []
        for metric in shelf.setup.config.chosen():
            if reason := self._obstacle(metric):
                self.entry.absent[metric] = reason
            else:
                self._plan(metric)
        pictured = self.is_real or not self.entrant.shortage(
            self.conditions, Counter(self.conditions.numbers[:6]), min(6, self.count)
        )
        self.gallery = self._add("gallery", [()], real=self.is_real) if pictured else []

    def finish(self) -> Entry:
        for finisher in self._finishers:
            finisher()
        return self.entry

    def _obstacle(self, metric: str) -> str | None:
        by_tree = metric == "his" or metric.endswith(("-cov", "-div"))
        needs_parts = metric.startswith("part-") or metric in ("placement", "spread")
        if (by_tree or needs_parts) and self.conditions.trees[0] is None:
            return "the data set has no part trees"
        if self.is_real and metric == "his":
            return None
        if self.is_real and (by_tree or needs_parts or metric == "copy-ratio"):
            return (
                "real shapes of another split have other trees" if metric != "copy-ratio" else "it is 1 by definition"
            )
        if needs_parts and not self.entrant.has_parts:
            return "the model makes no parts"
        if by_tree and not self.entrant.conditional:
            return "the model takes no tree as its condition"
        if metric == "copy-ratio" and (self.split == "train" or not self.shelf.setup.dataset.manifest.splits["train"]):
            return "it compares with held-out shapes and training shapes"
        if self.count < 2 and (metric.startswith("1nna") or (metric == "fpd" and not self.real_stats)):
            return f"the {self.split} split has only one shape"
        by_number, total = self.conditions.demand(metric)
        if isinstance(self.entrant, RealShapes) and metric == "fpd":
            total = max(2, min(total, self.entrant.count))
        self.samples[metric] = total
        return self.entrant.shortage(self.conditions, by_number, total)

    def _add(self, task: str, arguments: list[tuple], real: bool = False) -> list[Piece]:
        pieces = [Piece(task, None if real else self.number, self.split, own) for own in arguments]
        self.pieces += pieces
        return pieces

    def _mean(self, metric: str, pieces: list[Piece]) -> None:
        self._finishers.append(lambda: self.entry.set_mean(metric, self.shelf.values(pieces)))

    def _value(self, metric: str, compute: Callable[[], float]) -> None:
        self._finishers.append(lambda: self.entry.metrics.update({metric: float(compute())}))

    def _nearest(self, kind: str, queries: str, candidates: str) -> Callable[[], np.ndarray]:
        spans = [(kind, queries, candidates, *span) for span in _spans(self.count, 256 if kind == "chamfer" else 24)]
        return partial(self.shelf.values, self._add("nearest", spans, real="fake" not in (queries, candidates)))

    def _plan(self, metric: str) -> None:
        shelf, trees = self.shelf, self.conditions.scored_trees
        if metric == "fpd":
            fake = self._add("features", list(_spans(self.samples[metric], 250)))
            real = [] if self.real_stats else self._add("features", list(_spans(self.count, 250)), real=True)
            self._value(
                metric,
                lambda: frechet_distance(self.real_stats or shelf.gaussian(real), shelf.gaussian(fake)),
            )
        elif metric == "his":
            size = 100 if self.is_real else max(1, 200 // self.conditions.draws(metric))
            self._mean(
                metric,
                self._add("his", [tuple(trees[a:b]) for a, b in _spans(len(trees), size)], real=self.is_real),
            )
        elif metric.endswith(("-cov", "-div")):
            self._mean(metric, self._add("by_tree", [(metric, number) for number in trees]))
        elif metric in ("placement", "spread"):
            self._mean(metric, self._add("paired_parts", [(metric, *span) for span in _spans(self.count, 250)]))
        elif metric == "jsd":
            found = partial(shelf.values, self._add("jsd", [()]))
            self._value(metric, lambda: found()[0])
            self._finishers.append(lambda: self.entry.protocol.update(jsd_outside=float(found()[1])))
        elif metric == "copy-ratio":
            ours, theirs = (self._nearest("chamfer", side, "train") for side in ("fake", "real"))
            self._finishers.append(lambda: self._ratio(metric, ours()[:, 1].mean(), theirs()[:, 1].mean()))
        else:
            self._plan_set_metric(metric, "chamfer" if metric.endswith("-cd") else shelf.setup.emd)

    def _ratio(self, metric: str, ours: float, theirs: float) -> None:
        if theirs > 0:
            self.entry.metrics[metric] = float(ours / theirs)
        else:
            self.entry.absent[metric] = "the held-out shapes are themselves copies of training shapes"

    def _plan_set_metric(self, metric: str, kind: str) -> None:
        if metric.startswith("mmd"):
            to_fake = self._nearest(kind, "real", "fake")
            self._finishers.append(lambda: self.entry.set_mean(metric, to_fake()[:, 1]))
        elif metric.startswith("cov"):
            to_real = self._nearest(kind, "fake", "real")
            self._value(metric, lambda: coverage(to_real(), self.count))
        else:
            sides = [
                (self._nearest(kind, a, a), self._nearest(kind, a, b)) for a, b in (("fake", "real"), ("real", "fake"))
            ]
            self._finishers.append(
                lambda: self.entry.set_mean(metric, np.concatenate([nna_hits(a(), b()) for a, b in sides]))
            )


def expected_seconds(setup: Setup, piece: Piece) -> float:
    """One core's time for a piece, from typical costs on chairs. It is for the progress bar and a first estimate."""
    conditions, emd = setup.conditions[piece.split], 0.02 if setup.emd == "emd" else 0.7
    network = getattr(None if piece.entrant is None else setup.entrants[piece.entrant], "network", None)
    sample = 0.003 + 1.5e-8 * sum(p.numel() for p in network.parameters()) if network else 0.002
    match piece.task, piece.arguments:
        case "features" | "paired_parts", (*_, start, stop):
            return (stop - start) * (sample + 0.003)
        case "his", numbers:
            return len(numbers) * (1.5 if piece.entrant is None else conditions.draws("his")) * (sample + 0.005)
        case "nearest", (kind, _, _, start, stop):
            return (stop - start) * len(conditions.entries) ** 0.5 * (1e-3 if kind == "chamfer" else emd / 3)
        case "by_tree", (metric, number):
            tree = conditions.trees[number]
            pair = emd * (0.35 * tree.leaf_count if tree and metric.startswith("part") else 1)
            pairs = 45 if metric.endswith("div") else conditions.counts[number] * conditions.draws(metric) / 10
            return conditions.draws(metric) * sample + pairs * pair
    return 0.5

"""The work of one actor: it holds the networks, and turns a piece of an evaluation into small arrays."""

import io
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from typing import Any

import numpy as np
import torch

from pt2pc_ray import metrics
from pt2pc_ray.config.evaluate import EvaluateConfig
from pt2pc_ray.data.dataset import Dataset
from pt2pc_ray.data.shape import PART_POINTS, SHAPE_POINTS, Shape
from pt2pc_ray.data.surfaces import resample
from pt2pc_ray.errors import InputError
from pt2pc_ray.evaluation.conditions import Ask, Conditions
from pt2pc_ray.evaluation.entrants import Entrant
from pt2pc_ray.evaluation.validation import features
from pt2pc_ray.metrics.frechet import feature_sums
from pt2pc_ray.metrics.nearest import Cloud, Kind, Search, bounded_distance
from pt2pc_ray.metrics.sets import nearest_rows
from pt2pc_ray.models.hierinsseg import HierInsSeg, Segmentation
from pt2pc_ray.models.pointnet import PointNet
from pt2pc_ray.ops.allocator import keep_freed_memory
from pt2pc_ray.ops.backend import to_device
from pt2pc_ray.ops.cpu.farthest import farthest
from pt2pc_ray.render.pictures import Tile, sheet

Arrays = dict[str, np.ndarray]
BATCH = 16
COPY_REFERENCES = 10_000  # training shapes searched for the copy ratio


@dataclass(frozen=True)
class Setup:
    """All that an actor needs."""

    dataset: Dataset
    config: EvaluateConfig
    conditions: dict[str, Conditions]
    entrants: list[Entrant]
    pointnet: PointNet | None
    hierinsseg: HierInsSeg | None

    @property
    def emd(self) -> Kind:
        return "exact_emd" if self.config.emd == "exact" else "emd"


@dataclass(frozen=True)
class Piece:
    task: str  # a method of Scorer
    entrant: int | None  # None for work on the split's real shapes alone
    split: str
    arguments: tuple[Any, ...] = ()


class Scorer:
    def __init__(self, setup: Setup, device: torch.device) -> None:
        self.setup, self.device, self.dataset = setup, device, setup.dataset
        keep_freed_memory()
        for network in filter(None, (setup.pointnet, setup.hierinsseg)):
            network.to(device)
        for entrant in setup.entrants:
            entrant.place(device)
        self._search = lru_cache(maxsize=2)(self._new_search)

    def run(self, piece: Piece) -> bytes:
        """The piece's arrays, and the time that they took, as an npz."""
        started, buffer = time.monotonic(), io.BytesIO()
        arrays = getattr(self, piece.task)(piece.entrant, piece.split, *piece.arguments)
        np.savez(buffer, seconds=time.monotonic() - started, **arrays)
        return buffer.getvalue()

    def samples(self, entrant: int, asks: Sequence[Ask]) -> Iterator[Shape]:
        """Generated a batch at a time, and thinned as the data set's shapes were."""
        source = self.setup.entrants[entrant]
        for start in range(0, len(asks), BATCH):
            for ask, made in zip(asks[start:], source.draw(asks[start : start + BATCH], self.setup.config.seed)):
                expected = (ask.tree.leaf_count, -1, 3) if source.has_parts and ask.tree else (-1, 3)
                if (
                    made.ndim != len(expected)
                    or not made.size
                    or any(n not in (-1, m) for n, m in zip(expected, made.shape))
                ):
                    wanted = ", ".join("points" if n < 0 else str(n) for n in expected)
                    raise InputError(
                        f"{source.name} gave an array of shape {list(made.shape)}, not [{wanted}], for "
                        f"{ask.tree or 'a sample'}."
                    )
                if not np.isfinite(made).all():
                    raise InputError(f"{source.name} gave NaN or infinite coordinates for {ask.tree or 'a sample'}.")
                yield self._thinned(ask, made)

    def _thinned(self, ask: Ask, made: np.ndarray) -> Shape:
        union = made.reshape(-1, 3)
        if self.dataset.manifest.sampler == "farthest" and (
            len(union) >= SHAPE_POINTS or made.shape[:2] == (2, PART_POINTS)
        ):
            picks = farthest(union, SHAPE_POINTS)
        else:  # a cloud with too few points repeats them all evenly
            picks = resample(np.arange(len(union)), SHAPE_POINTS, np.random.default_rng(0))
        shape = Shape("", None, union[picks], ask.tree)
        if made.ndim == 2:
            return shape
        parts = (
            made
            if made.shape[1] == PART_POINTS
            else made[:, resample(np.arange(made.shape[1]), PART_POINTS, np.random.default_rng(0))]
        )
        return replace(shape, parts=parts, point_leaves=picks // made.shape[1])

    def _real_under(self, split: str, numbers: Sequence[int], part_points: int | None) -> list[Shape]:
        conditions = self.setup.conditions[split]
        return list(
            self.dataset.read(
                (e.id for e, n in zip(conditions.entries, conditions.numbers) if n in numbers), part_points
            )
        )

    def _segmented(self, shapes: Iterator[Shape]) -> Iterator[Segmentation]:
        assert self.setup.hierinsseg is not None
        while batch := [shape.points for shape in islice(shapes, BATCH // 2)]:
            yield from self.setup.hierinsseg.segment(to_device(np.stack(batch), self.device))

    def features(self, entrant: int | None, split: str, start: int, stop: int) -> Arrays:
        assert self.setup.pointnet is not None
        if entrant is None:
            shapes = self.dataset.read(self.dataset.ids(split)[start:stop], part_points=0)
        else:
            shapes = self.samples(entrant, self.setup.conditions[split].for_fpd[start:stop])
        return feature_sums(features(self.setup.pointnet, np.stack([shape.points for shape in shapes])))

    def his(self, entrant: int | None, split: str, *numbers: int) -> Arrays:
        conditions, scores = self.setup.conditions[split], []
        real = self._real_under(split, numbers, 0) if entrant is None else []
        for number in numbers:
            tree = conditions.trees[number]
            assert tree is not None
            if entrant is None:
                shapes: Iterator[Shape] = (shape for shape in real if shape.tree == tree)
            else:
                shapes = self.samples(entrant, conditions.under(number, conditions.draws("his")))
            predicted = [segmentation.tree for segmentation in self._segmented(shapes)]
            scores.append(metrics.hierinsseg_score([tree] * len(predicted), predicted))
        return {"values": np.array(scores)}

    def by_tree(self, entrant: int, split: str, metric: str, number: int) -> Arrays:
        conditions, emd = self.setup.conditions[split], self.setup.emd
        made = list(self.samples(entrant, conditions.under(number, conditions.draws(metric))))
        real = self._real_under(split, [number], None if metric == "part-cov" else 0) if metric.endswith("cov") else []
        fake_arrays, real_arrays = (
            [s.parts if metric.startswith("part") else s.points for s in side] for side in (made, real)
        )
        tree: Any = conditions.trees[number]
        functions: dict[str, Any] = {
            "shape-cov": lambda real, fake: metrics.shape_coverage(real, fake, emd),
            "part-cov": lambda real, fake: metrics.part_coverage(tree, real, fake, emd),
            "shape-div": lambda real, fake: metrics.shape_diversity(fake, emd),
            "part-div": lambda real, fake: metrics.part_diversity(tree, fake, emd),
        }
        return {"values": np.array([functions[metric](real_arrays, fake_arrays)])}

    def _clouds(self, entrant: int | None, split: str, side: str) -> list[np.ndarray]:
        if side == "fake":
            shapes = iter(()) if entrant is None else self.samples(entrant, self.setup.conditions[split].paired())
        else:
            shapes = self.dataset.read(
                self.dataset.ids(split) if side == "real" else self.dataset.ids("train")[:COPY_REFERENCES], 0
            )
        return [metrics.to_unit_box(s.points) if self.setup.config.normalise == "box" else s.points for s in shapes]

    def _new_search(
        self, entrant: int | None, split: str, kind: Kind, with_training: bool
    ) -> tuple[Search, dict[str, range]]:
        clouds, spans = list[Cloud](), {}
        for side in ("fake", "real", "train")[: 2 + with_training]:
            members = self._clouds(entrant, split, side)
            spans[side] = range(len(clouds), len(clouds) + len(members))
            clouds += map(Cloud, members)
        return Search(kind, clouds), spans

    def nearest(
        self,
        entrant: int | None,
        split: str,
        kind: Kind,
        queries: str,
        candidates: str,
        start: int,
        stop: int,
    ) -> Arrays:
        search, spans = self._search(entrant, split, kind, candidates == "train")
        return {"values": nearest_rows(search, spans[queries][start:stop], spans[candidates])}

    def jsd(self, entrant: int, split: str) -> Arrays:
        search, spans = self._search(entrant, split, "chamfer", False)
        found = metrics.jsd(*([search.clouds[n].points for n in spans[side]] for side in ("fake", "real")))
        return {"values": np.array([found.value, found.outside])}

    def paired_parts(self, entrant: int, split: str, metric: str, start: int, stop: int) -> Arrays:
        conditions = self.setup.conditions[split]
        asks, count = conditions.paired(2), len(conditions.entries)
        first: Any = self.samples(entrant, asks[start:stop])
        if metric == "spread":
            second: Any = self.samples(entrant, asks[count + start : count + stop])
            return {"values": np.array([metrics.spread(a.parts, b.parts) for a, b in zip(first, second)])}
        real: Any = self.dataset.read(self.dataset.ids(split)[start:stop])
        return {"values": np.array([metrics.placement_error(b.tree, a.parts, b.parts) for a, b in zip(first, real)])}

    def floor(self, entrant: None, split: str) -> Arrays:
        """The EMD between real shapes and themselves, thinned again from another first point."""
        floors = []
        for shape in self.dataset.read(self.dataset.ids(split)[:8]):
            assert shape.parts is not None
            union = shape.parts.reshape(-1, 3)[::-1]
            floors.append(
                bounded_distance(self.setup.emd, Cloud(shape.points), Cloud(union[farthest(union, SHAPE_POINTS)]))[0]
            )
        return {"values": np.array(floors)}

    def gallery(self, entrant: int | None, split: str) -> Arrays:
        """PNG bytes: the first few shapes, and beneath them their segmentations."""
        if entrant is None:
            shapes = list(self.dataset.read(self.dataset.ids(split)[:6], part_points=0))
        else:
            shapes = list(self.samples(entrant, self.setup.conditions[split].paired()[:6]))
        rows = [[Tile.of(shape.points, shape.tree, shape.point_leaves) for shape in shapes]]
        if self.setup.hierinsseg:
            rows.append(
                [Tile.of(shape.points, s.tree, s.labels) for shape, s in zip(shapes, self._segmented(iter(shapes)))]
            )
        return {"values": np.frombuffer(sheet(rows, side=180), np.uint8)}

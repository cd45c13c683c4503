"""The things that can be scored: runs, files of samples, Python callables, and real shapes."""

import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from pt2pc_ray.data.dataset import Dataset
from pt2pc_ray.data.readers import arrays
from pt2pc_ray.data.readers.geometry_files import SUFFIXES, read_cloud
from pt2pc_ray.data.readers.source import visible
from pt2pc_ray.data.shape import SHAPE_POINTS
from pt2pc_ray.errors import InputError
from pt2pc_ray.evaluation.conditions import Ask, Conditions, ConditionsManifest
from pt2pc_ray.ops.backend import to_device
from pt2pc_ray.runs import sampling
from pt2pc_ray.runs.model import Model
from pt2pc_ray.store.location import Location
from pt2pc_ray.store.manifest import digest
from pt2pc_ray.trees.tree import PartTree

Sampler = Callable[[PartTree | None, int], Any]  # (tree, seed) to a cloud [points, 3] or parts [leaves, points, 3]


class Entrant:
    name: str
    model: str
    source: str | None = None
    content_hash: str
    conditional: bool
    has_parts: bool = False
    fingerprints: list[str] | None = None  # of its training shapes, when known

    def draw(self, asks: Sequence[Ask], seed: int) -> list[np.ndarray]:
        """For each, parts [leaves, points, 3] if it has parts, else a cloud [points, 3]."""
        raise NotImplementedError

    def shortage(self, conditions: Conditions, by_tree: Counter[int], total: int) -> str | None:
        """Why it can't give that many samples, if it can't."""
        return None

    def place(self, device: torch.device) -> None:
        """Called on an actor, before any drawing."""


class RunEntrant(Entrant):
    def __init__(self, model: Model) -> None:
        self.run, self.network = model, model.generator
        self.name, self.model, self.source = model.folder.name, model.manifest.config.model, str(model.folder)
        self.content_hash, self.fingerprints = model.weights_hash, model.manifest.data.fingerprints
        self.conditional, self.has_parts = self.network.conditional, self.network.makes_parts

    def place(self, device: torch.device) -> None:
        self.network.to(device)

    def shortage(self, conditions: Conditions, by_tree: Counter[int], total: int) -> str | None:
        for tree in conditions.trees if self.conditional else ():
            if tree is None:
                raise InputError(f"{self.source} needs trees as conditions, and this data set has none.")
            try:
                self.run.manifest.data.vocabulary.check(tree)
            except InputError as error:
                raise InputError(f"{self.source} can't take the trees of this data set. {error}") from None
        return None

    @torch.no_grad()
    def draw(self, asks: Sequence[Ask], seed: int) -> list[np.ndarray]:
        z = sampling.noise(
            self.network, seed, [(ask.number, ask.draw) if self.conditional else ask.index for ask in asks]
        )
        trees = [ask.tree for ask in asks if ask.tree and self.conditional]
        made = self.network.sample(trees, to_device(z, self.network.device)).cpu()
        return [own.numpy() for own in (made.split([tree.leaf_count for tree in trees]) if self.has_parts else made)]


class CallableEntrant(Entrant):
    """It gets a tree, or None where the data set has none, and a seed that names the sample."""

    model = "callable"

    def __init__(self, sampler: Sampler, conditions: Conditions) -> None:
        self.sampler, self.name = sampler, getattr(sampler, "__name__", type(sampler).__name__)
        self.conditional = conditions.trees[0] is not None
        probes = self.draw(conditions.paired()[:8], 0)
        self.has_parts, self.content_hash = probes[0].ndim == 3, digest(*probes)

    def draw(self, asks: Sequence[Ask], seed: int) -> list[np.ndarray]:
        made = []
        for ask in asks:
            key = (ask.number, ask.draw) if self.conditional else (ask.index,)
            own_seed = int(np.random.SeedSequence(seed, spawn_key=key).generate_state(1)[0])
            result = self.sampler(ask.tree if self.conditional else None, own_seed)
            made.append(np.asarray(result.detach().cpu() if isinstance(result, torch.Tensor) else result, np.float32))
        return made


def _file_hash(files: Sequence[Path]) -> str:
    def one(file: Path) -> str:
        with arrays.reading(file), file.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()

    return digest([one(file) for file in files])


def _samples_in(file: Path, preferred: str = "points") -> np.ndarray:
    if file.suffix.lower() == ".npy":
        return arrays.read_npy(file)
    names = arrays.npz_names(file)
    return arrays.read_npz(file, preferred if preferred in names else names[0] if len(names) == 1 else "points")


class ConditionedFiles(Entrant):
    """A folder from `pt2pc conditions`, with an array added for each tree."""

    model, conditional = "files", True

    def __init__(self, folder: Path) -> None:
        self.name, self.source = folder.name, str(folder)
        self.files: dict[str, Path] = {}
        self.counts: dict[str, int] = {}
        ranks = set()
        for condition in ConditionsManifest.read(Location.of(folder)).conditions:
            if file := next((f for s in (".npy", ".npz") if (f := folder / f"{condition['name']}{s}").is_file()), None):
                if (samples := _samples_in(file, "parts")).ndim not in (3, 4):
                    raise InputError(
                        f"{file}: expected [samples, points, 3] or [samples, leaves, points, 3], not "
                        f"{list(samples.shape)}."
                    )
                self.files[condition["text"]], self.counts[condition["text"]] = file, len(samples)
                ranks.add(samples.ndim)
        if len(ranks) != 1:
            raise InputError(f"{folder}: expected a .npy or .npz for each condition, all with parts or all without.")
        self.has_parts, self.content_hash = ranks == {4}, _file_hash(list(self.files.values()))

    def shortage(self, conditions: Conditions, by_tree: Counter[int], total: int) -> str | None:
        for number, count in by_tree.items():
            if (held := self.counts.get(text := str(conditions.trees[number]), 0)) < count:
                where = self.files[text].name if held else f"no file for {text[:60]}, so the folder"
                return f"{where} has {held} of the {count} samples needed; export the conditions with these settings"
        return None

    def draw(self, asks: Sequence[Ask], seed: int) -> list[np.ndarray]:
        loaded = {text: _samples_in(self.files[text], "parts") for text in {str(ask.tree) for ask in asks}}
        return [np.array(loaded[str(ask.tree)][ask.draw], np.float32) for ask in asks]


class PlainFiles(Entrant):
    """Clouds with no conditions: one array of shapes × points × 3, or a folder with a file a shape."""

    model, conditional = "files", False

    def __init__(self, path: Path) -> None:
        self.path, self.name, self.source = path, path.stem, str(path)
        if path.is_dir() and (path / "shapes.npz").is_file():
            self.path = path = path / "shapes.npz"
        self.files = [f for f in visible(path.glob("*")) if f.suffix.lower() in SUFFIXES]
        if path.is_dir() and not self.files:
            raise InputError(
                f"{path} is not a run, and holds no samples: it has no run.json, conditions.json or cloud files."
            )
        if not self.files and (path.suffix.lower() not in (".npy", ".npz") or _samples_in(path).ndim != 3):
            raise InputError(f"{path}: expected a .npy or .npz of shapes x points x 3.")
        self.count, self.content_hash = (
            len(self.files) or len(_samples_in(path)),
            _file_hash(self.files or [path]),
        )

    @cached_property
    def _array(self) -> np.ndarray:
        return _samples_in(self.path)

    def shortage(self, conditions: Conditions, by_tree: Counter[int], total: int) -> str | None:
        return f"it has {self.count:,} of the {total:,} samples needed" if self.count < total else None

    def draw(self, asks: Sequence[Ask], seed: int) -> list[np.ndarray]:
        if self.files:
            return [read_cloud(self.files[a.index], 8 * SHAPE_POINTS, np.random.default_rng(a.index)) for a in asks]
        with arrays.reading(self.path):
            return [arrays.xyz(self._array[ask.index]) for ask in asks]


class RealShapes(Entrant):
    """Real shapes of another split, in place of a generator: what a perfect one would score."""

    model, conditional = "real", False

    def __init__(self, dataset: Dataset, split: str) -> None:
        self.folder, self.split, self.count = dataset.folder, split, len(dataset.manifest.splits[split])
        self.name, self.content_hash = f"real ({split})", digest(dataset.manifest.content_hash, split)

    def shortage(self, conditions: Conditions, by_tree: Counter[int], total: int) -> str | None:
        return f"the {self.split} split has only {self.count:,} shapes" if self.count < total else None

    @cached_property
    def _dataset(self) -> Dataset:
        return Dataset(self.folder)

    def draw(self, asks: Sequence[Ask], seed: int) -> list[np.ndarray]:
        """Stored order is already random; the seed moves the start."""
        ids, start = self._dataset.ids(self.split), int(np.random.default_rng(seed).integers(self.count))
        wanted = [ids[(start + ask.index) % self.count] for ask in asks]
        found = {shape.id: shape.points for shape in self._dataset.read(wanted, part_points=0)}
        return [found[id] for id in wanted]

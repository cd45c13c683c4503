"""What a data set says of itself, and what a run remembers of its data set."""

from functools import cached_property
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict

from pt2pc_ray.errors import InputError
from pt2pc_ray.store.manifest import Manifest
from pt2pc_ray.trees.labels import MAX_CHILDREN, Vocabulary
from pt2pc_ray.trees.tree import PartTree

SPLITS = ("train", "val", "test")


class Skipped(BaseModel):
    id: str
    reason: str


class Counts(BaseModel):
    shapes: int
    trees: int


class DatasetManifest(Manifest):
    FILE: ClassVar[str] = "dataset.json"
    KIND: ClassVar[str] = "a finished data set"

    source: str
    layout: str
    settings: dict[str, Any]
    plan: str
    """A hash of the settings and the source's files."""
    content_hash: str
    """A hash of the shapes, the labels and the split."""
    sampler: str
    """How each whole cloud was thinned: farthest or random."""
    labels: list[str]
    """Label paths by id, from 1. Empty for whole clouds."""
    max_children: int
    counts: dict[str, dict[str, Counts]]
    """By category, then by split, with `total` for all three."""
    splits: dict[str, list[str]]
    shards: dict[str, list[str]]
    """Each Parquet file's shape ids, in row order."""
    skipped: list[Skipped]
    unlabelled: dict[str, float]
    """Kept shapes with surface in no leaf, and that surface's share of their area."""


class Preparing(Manifest):
    """Marks a data set that is being written; removed once the real manifest is there."""

    FILE: ClassVar[str] = "preparing.json"
    KIND: ClassVar[str] = "a data set"

    plan: str


class DataFacts(BaseModel):
    """All that a network needs of its training data, so that a run opens without it."""

    model_config = ConfigDict(use_attribute_docstrings=True, defer_build=True)

    labels: list[str] = []
    max_children: int = MAX_CHILDREN
    classes: list[str] = []
    tree_counts: dict[str, int] = {}
    """Training shapes for each tree, commonest first."""
    location: str | None = None
    content_hash: str | None = None
    fingerprints: list[str] | None = None
    """Of every shape that the weights were trained on; null when that is unknown."""

    @cached_property
    def vocabulary(self) -> Vocabulary:
        if not self.labels:
            raise InputError(f"This model needs part trees, and {self.location} holds whole clouds only.")
        return Vocabulary(self.labels, self.max_children)

    @cached_property
    def trees(self) -> list[PartTree]:
        return [PartTree.parse(text) for text in self.tree_counts]

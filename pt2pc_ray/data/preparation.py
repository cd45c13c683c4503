"""From a source to a data set: a plan of chunks, a Parquet shard from each, and then the manifest."""

import io
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from pt2pc_ray.config.prepare import PrepareConfig
from pt2pc_ray.data import record, splits
from pt2pc_ray.data.manifest import Counts, DatasetManifest, Preparing, Skipped
from pt2pc_ray.data.readers import open_source
from pt2pc_ray.data.readers.source import Geometry, Item, Source
from pt2pc_ray.data.shape import Shape, part_shape
from pt2pc_ray.errors import InputError
from pt2pc_ray.store.location import Location
from pt2pc_ray.store.manifest import differences, digest
from pt2pc_ray.trees.labels import read_label_list
from pt2pc_ray.trees.tree import PartTree

Outcome = dict[str, Any]  # what became of one item: its summary, or why it was skipped


@dataclass(frozen=True)
class Chunk:
    shard: str
    items: Sequence[Item]
    config: PrepareConfig
    labels: frozenset[str]

    def receipt(self, out: Location) -> Location:
        return out / "receipts" / f"{self.shard.rsplit('/', 1)[-1]}.json"

    def write(self, out: Location) -> None:
        """Read the items into a shard. The receipt comes last, and marks the chunk as done."""
        shapes, outcomes = [], list[Outcome]()
        for item in self.items:
            try:
                geometry = item.read(np.random.default_rng([self.config.seed, int(digest(item.id), 16)]))
                shapes.append(shape := self._filtered(item, geometry))
            except InputError as error:
                outcomes.append({"id": item.id, "reason": str(error)})
                continue
            tree = shape.tree and shape.tree.text
            content = digest(item.id, item.category, tree, shape.points, shape.parts)
            outcomes.append({"id": item.id, "tree": tree, "hash": content, "unlabelled": geometry.unlabelled})
        if shapes:
            buffer = io.BytesIO()
            options = {"compression": "none", "use_dictionary": False, "write_statistics": False}
            pq.write_table(record.to_table(shapes), buffer, write_page_checksum=True, **options)
            (out / self.shard).write(buffer.getvalue())
        self.receipt(out).write(json.dumps(outcomes))

    def _filtered(self, item: Item, geometry: Geometry) -> Shape:
        if not all(np.abs(cloud).max() < 1e9 for cloud in geometry.clouds):
            raise InputError(f"{item.file}: coordinates are NaN, infinite or beyond 1e9.")
        if geometry.tree is None:
            return Shape(item.id, item.category, geometry.clouds[0].astype(np.float32))
        for node in geometry.tree.nodes:
            if (count := len(node.tree.children)) > self.config.max_children:
                raise InputError(f"'{node.path}' has {count} children; --max-children is {self.config.max_children}.")
            if node.tree.label == "other" and not self.config.keep_other:
                raise InputError(f"it has the part '{node.path}'; --keep-other keeps such shapes.")
            if self.labels and node.path not in self.labels:
                raise InputError(f"'{node.path}' is not in {self.config.labels}.")
        if geometry.unlabelled > self.config.max_unlabelled:
            raise InputError(
                f"{geometry.unlabelled:.0%} of its area is in no leaf; --max-unlabelled is "
                f"{self.config.max_unlabelled}."
            )
        return part_shape(item.id, item.category, geometry.tree, geometry.clouds)


class Preparation:
    """Which chunks exist depends on the source and the settings alone, never on the workers."""

    def __init__(self, source: str, out: Location, config: PrepareConfig) -> None:
        self.out, self.config = out, config
        self.source = open_source(source, config)
        self.labels = read_label_list(config.labels) if config.labels else []
        items, self.given, self.skipped = _listed(self.source, config)
        items.sort(key=lambda item: digest(item.id))  # so that any run of rows is a fair sample
        size = min(64, max(4, len(items) // 8))
        self.chunks = [
            Chunk(f"shards/{n:05d}.parquet", items[start : start + size], config, frozenset(self.labels))
            for n, start in enumerate(range(0, len(items), size))
        ]
        self.settings = config.model_dump(mode="json")
        stamps = [(item.id, item.category, item.stamp()) for item in items]
        self.plan = digest(self.settings, self.labels, self.given, stamps)

    def finished(self) -> bool:
        """Whether `out` already holds this data set. Anything else there is an error."""
        if DatasetManifest.found_in(self.out):
            held = DatasetManifest.read(self.out)
            if held.plan != self.plan:
                changed = (
                    "; ".join(differences(held.settings, self.settings)) or f"made from other files in {held.source}"
                )
                raise InputError(f"{self.out} holds another data set ({changed}). Choose another --out.")
            return True
        if (begun := Preparing.claim(self.out)) and begun.plan != self.plan:
            raise InputError(f"{self.out} holds an unfinished data set from other files or settings. Remove it first.")
        return False

    def begin(self) -> list[Chunk]:
        """The chunks still to write."""
        Preparing(plan=self.plan).write(self.out)
        done = set((self.out / "receipts").names())
        return [chunk for chunk in self.chunks if chunk.receipt(self.out).name not in done]

    def finish(self) -> None:
        outcomes = {chunk.shard: json.loads(chunk.receipt(self.out).read()) for chunk in self.chunks}
        kept = {o["id"]: o for chunk in outcomes.values() for o in chunk if "hash" in o}
        skipped = self.skipped + [Skipped(**o) for chunk in outcomes.values() for o in chunk if "reason" in o]
        skipped.sort(key=lambda shape: shape.id)
        if not kept:
            self._tidy()
            reasons = "".join(f"\n  {shape.id}: {shape.reason}" for shape in skipped[:5])
            raise InputError(f"{self.source.root}: all {len(skipped)} shapes were skipped.{reasons}")
        parsed = {text: PartTree.parse(text) for text in {o["tree"] for o in kept.values()} if text}
        trees = {id: parsed.get(o["tree"]) for id, o in kept.items()}
        given = {id: split for id, split in self.given.items() if id in kept}
        split = splits.assign(trees, given, self.config.val_share, self.config.seed)
        labels = self.labels or sorted({node.path for tree in parsed.values() for node in tree.nodes})
        shards = {name: [o["id"] for o in chunk if "hash" in o] for name, chunk in outcomes.items()}
        DatasetManifest(
            source=self.source.root,
            layout=self.source.layout,
            settings=self.settings,
            plan=self.plan,
            content_hash=digest([o["hash"] for o in kept.values()], labels, split, self.config.max_children),
            sampler="farthest" if parsed else "random",
            labels=labels if parsed else [],
            max_children=self.config.max_children,
            counts=self._counts(trees, split),
            splits=split,
            shards={name: ids for name, ids in shards.items() if ids},
            skipped=skipped,
            unlabelled={id: o["unlabelled"] for id, o in kept.items() if o["unlabelled"]},
        ).write(self.out)
        self._tidy()

    def _tidy(self) -> None:
        (self.out / "receipts").remove()
        (self.out / Preparing.FILE).remove()

    def _counts(self, trees: dict[str, PartTree | None], split: dict[str, list[str]]) -> dict[str, dict[str, Counts]]:
        category = {item.id: item.category or "shapes" for chunk in self.chunks for item in chunk.items}

        def count(name: str, ids: Iterable[str]) -> Counts:
            found = [trees[id] for id in ids if category[id] == name]
            return Counts(shapes=len(found), trees=len(set(found) - {None}))

        return {
            name: {part: count(name, ids) for part, ids in {"total": list(trees), **split}.items()}
            for name in sorted({category[id] for id in trees})
        }


def _listed(source: Source, config: PrepareConfig) -> tuple[list[Item], dict[str, str], list[Skipped]]:
    """The items to read, their given splits, and those ruled out by their ids alone."""
    lists = splits.read_split_lists(config.splits.expanduser()) if config.splits else source.lists
    if config.splits and "train" not in lists:
        raise InputError(f"{config.splits} has no train.txt: --splits takes a folder of lists, one id a line.")
    listed = defaultdict(set)
    for split, ids in lists.items():
        for id in ids:
            listed[id].add(split)
    items, given, skipped = dict[str, Item](), dict[str, str](), list(source.skipped)
    for item in source.items:
        names = sorted(listed.get(item.id, ()))
        if item.id in items:
            skipped.append(Skipped(id=item.id, reason=f"{item.file} has the same id as {items[item.id].file}."))
        elif lists and len(names) != 1:
            where = f"both {' and '.join(names)}" if names else "no split"
            skipped.append(Skipped(id=item.id, reason=f"it is listed in {where}."))
        else:
            items[item.id] = item
            if names:
                given[item.id] = names[0]
    absent = listed.keys() - {item.id for item in source.items} - {shape.id for shape in skipped}
    skipped += [Skipped(id=id, reason="it is in a split list, but not in the source.") for id in absent]
    return list(items.values()), given, skipped

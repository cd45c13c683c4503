"""A stored data set: Parquet shards under a manifest."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import pyarrow as pa
import pyarrow.parquet as pq

from pt2pc_ray.data import record
from pt2pc_ray.data.manifest import SPLITS, DataFacts, DatasetManifest, Preparing
from pt2pc_ray.data.shape import Shape
from pt2pc_ray.errors import InputError
from pt2pc_ray.store.location import Location, Place
from pt2pc_ray.trees.tree import PartTree


@dataclass(frozen=True, slots=True)
class Entry:
    """A shape without its points."""

    id: str
    fingerprint: str
    category: str | None
    tree: PartTree | None


def read_shard(file: Location, columns: list[str] | None = None) -> pa.Table:
    try:
        with file.open() as stream:
            return pq.ParquetFile(stream, page_checksum_verification=True).read(columns, use_threads=False)
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{file} is damaged or missing ({error}). Prepare the data set again.") from None


def read_shapes(file: Location, ids: Iterable[str], part_points: int | None = None) -> list[Shape]:
    """A shard's shapes among `ids`, with at most `part_points` points a part (0 for no parts)."""
    table = read_shard(file, [name for name in record.SCHEMA.names if name != "parts" or part_points != 0])
    if part_points == 0:
        table = table.append_column("parts", pa.nulls(len(table), record.SCHEMA.field("parts").type))
    wanted = set(ids)
    shapes = record.from_table(table.filter([id in wanted for id in table["id"].to_pylist()]))
    return [s if s.parts is None else replace(s, parts=s.parts[:, :part_points]) for s in shapes]


class Dataset:
    def __init__(self, place: Place) -> None:
        self.folder = Location.of(place)
        if Preparing.found_in(self.folder) and not DatasetManifest.found_in(self.folder):
            raise InputError(f"{self.folder} is unfinished. Run the same `pt2pc prepare` again to finish it.")
        self.manifest = DatasetManifest.read(self.folder)

    def ids(self, split: str) -> list[str]:
        """In stored order."""
        if not self.manifest.splits.get(split):
            held = ", ".join(name for name in SPLITS if self.manifest.splits[name])
            raise InputError(f"{self.folder} has no shapes in a '{split}' split; it has {held}.")
        return self.manifest.splits[split]

    def files(self, ids: Iterable[str]) -> list[tuple[Location, list[str]]]:
        """The shards that hold `ids`, each with those that it holds."""
        wanted = set(ids)
        held = ((name, [id for id in rows if id in wanted]) for name, rows in self.manifest.shards.items())
        return [(self.folder / name, rows) for name, rows in held if rows]

    def read(self, ids: Iterable[str], part_points: int | None = None) -> Iterator[Shape]:
        """In stored order, a shard at a time."""
        for file, rows in self.files(ids):
            yield from read_shapes(file, rows, part_points)

    def shapes(self, split: str, part_points: int | None = None) -> list[Shape]:
        return list(self.read(self.ids(split), part_points))

    def entries(self, split: str) -> list[Entry]:
        return [self._entries[id] for id in self.ids(split)]

    @cached_property
    def _entries(self) -> dict[str, Entry]:
        found, trees = {}, dict[str, PartTree | None]()
        for name in self.manifest.shards:
            for row in read_shard(self.folder / name, ["id", "fingerprint", "category", "tree"]).to_pylist():
                if (nodes := str(row["tree"])) not in trees:
                    trees[nodes] = record.tree_of(row["tree"])
                found[row["id"]] = Entry(row["id"], row["fingerprint"], row["category"], trees[nodes])
        return found

    def facts(self) -> DataFacts:
        train = self.entries("train")
        return DataFacts(
            labels=self.manifest.labels,
            max_children=self.manifest.max_children,
            classes=sorted({entry.category for entry in train if entry.category}),
            tree_counts=dict(Counter(entry.tree.text for entry in train if entry.tree).most_common()),
            location=str(self.folder),
            content_hash=self.manifest.content_hash,
            fingerprints=[entry.fingerprint for entry in train],
        )

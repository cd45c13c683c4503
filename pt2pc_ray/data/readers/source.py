"""What every reader gives: cheap descriptions of shapes, which workers then read."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from pt2pc_ray.config.files import plain_name
from pt2pc_ray.data.manifest import Skipped
from pt2pc_ray.errors import InputError, suggestion
from pt2pc_ray.trees.tree import PartTree


@dataclass(frozen=True)
class Geometry:
    clouds: list[np.ndarray]  # one a leaf, or the whole cloud if there is no tree
    tree: PartTree | None = None
    unlabelled: float = 0.0  # share of the area that is in no leaf


@dataclass(frozen=True)
class Item:
    id: str
    category: str | None
    file: Path | None
    read: Callable[[np.random.Generator], Geometry]  # raises InputError for a broken shape
    companions: tuple[Path, ...] = ()  # other files or folders that it reads

    def stamp(self) -> list[tuple[int, int]]:
        """Changes when the files do."""
        paths = [self.file, *self.companions] if self.file else []
        files = [file for path in paths for file in (sorted(path.iterdir()) if path.is_dir() else [path])]
        return [((stat := file.stat()).st_size, stat.st_mtime_ns) for file in files if file.exists()]


@dataclass
class Source:
    root: str
    layout: str
    items: list[Item]
    lists: dict[str, list[str]] = field(default_factory=dict)  # its own split
    skipped: list[Skipped] = field(default_factory=list)
    classes: bool = False  # its categories are meant to be learned together

    def list_in(self, split: str, ids: Iterable[str]) -> None:
        self.lists.setdefault(split, []).extend(ids)

    def select(self, category: str | None) -> None:
        """Keep one category, or all."""
        found = Counter(item.category or "unnamed" for item in self.items)
        listing = ", ".join(f"{name} ({count:,})" for name, count in sorted(found.items()))
        wanted = plain_name(category or "")
        if not wanted and len(found) > 1 and not self.classes:
            raise InputError(f"{self.root} mixes categories: {listing}. Choose one with --category, or `all`.")
        if wanted in ("", "all"):
            return
        names = [name for name in found if name.replace("_", "") == wanted.replace("_", "")]
        if not names:
            raise InputError(f"{self.root} has no category '{category}'.{suggestion(wanted, found)} It has {listing}.")
        others = {item.id for item in self.items if item.category not in names}
        self.items = [item for item in self.items if item.category in names]
        others -= {item.id for item in self.items}
        self.lists = {split: [id for id in ids if id not in others] for split, ids in self.lists.items()}


def visible(paths: Iterable[Path]) -> list[Path]:
    """Sorted, without the hidden files that archivers and file managers leave."""
    return sorted(path for path in paths if not path.name.startswith((".", "__MACOSX")))

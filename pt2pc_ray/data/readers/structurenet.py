"""StructureNet: `<category>_hier/<id>.json`, with per-node points in `<category>_geo` or else boxes."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pt2pc_ray.config.files import plain_name, read_json
from pt2pc_ray.data.readers.arrays import read_npz, reading, xyz
from pt2pc_ray.data.readers.source import Geometry, Item, Source, visible
from pt2pc_ray.data.shape import PART_POINTS
from pt2pc_ray.data.splits import read_split_lists
from pt2pc_ray.data.surfaces import areas, box, resample, sample_surface
from pt2pc_ray.errors import InputError
from pt2pc_ray.trees.json_form import read_tree


def find(path: Path) -> Source | None:
    folders = [path] if _holds_trees(path) else [f for f in visible(path.glob("*_[hH]ier")) if _holds_trees(f)]
    if not folders:
        return None
    source = Source(str(path), "StructureNet", [])
    for folder in folders:
        name = folder.name[:-5] if folder.name.lower().endswith("_hier") else folder.name
        geo = folder.with_name(f"{name}_geo")
        for file in visible(folder.glob("*.json")):
            points = (geo / f"{file.stem}.npz",) if geo.is_dir() else ()
            source.items.append(Item(file.stem, plain_name(name), file, partial(_read, file, points), points))
        for split, ids in read_split_lists(folder).items():
            source.list_in(split, ids)
    return source


def _holds_trees(folder: Path) -> bool:
    """By its name, or, for a renamed folder, by the boxes in its first files."""
    files = visible(folder.glob("*.json"))[:3]
    named = folder.name.lower().endswith("_hier")
    return bool(files) and (named or any(f.stat().st_size < 2**20 and b'"box"' in f.read_bytes() for f in files))


def _read(file: Path, geo: tuple[Path, ...], rng: np.random.Generator) -> Geometry:
    tree, objects = read_tree(read_json(file), file)
    leaves = [fields for node, fields in zip(tree.nodes, objects) if not node.tree.children]
    with reading(file):
        if geo:
            return Geometry(stored_parts(geo[0], [leaf.get("id") for leaf in leaves], rng), tree)
        return Geometry([_sample_box(leaf, rng) for leaf in leaves], tree)


def stored_parts(file: Path, rows: Sequence[Any], rng: np.random.Generator) -> list[np.ndarray]:
    """The given rows of a `_geo` file, at the stored resolution."""
    if not all(isinstance(row, int) and row >= 0 for row in rows) or len(set(rows)) < len(rows):
        raise InputError("each leaf needs an 'id' of its own")
    parts = read_npz(file, "parts")
    with reading(file):
        if parts.ndim != 3 or max(rows) >= len(parts):
            raise InputError(f"'parts' has the shape {list(parts.shape)}, and a leaf needs row {max(rows)}")
        return [resample(xyz(parts[row]), PART_POINTS, rng) for row in rows]


def _sample_box(leaf: dict[str, Any], rng: np.random.Generator) -> np.ndarray:
    values = leaf.get("box")
    numbers = isinstance(values, list) and len(values) == 12 and all(isinstance(v, int | float) for v in values)
    if not numbers or not np.isfinite(np.array(values, np.float64)).all():
        raise InputError(f"the leaf '{leaf.get('label')}' needs a 'box' of 12 finite numbers")
    centre, sides, x, y = np.array(values, np.float64).reshape(4, 3)
    edges = np.stack([x, y, np.cross(x, y)]) * sides[:, None]
    if not areas(triangles := box(centre, edges)).any():  # two sides of 0 leave a line
        return centre + rng.uniform(-0.5, 0.5, (PART_POINTS, 3)) @ edges
    return sample_surface(triangles, PART_POINTS, rng)

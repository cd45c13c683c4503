"""PT2PC's release: templates under `stats/part_trees/`, and points under `data/<Category>_geo/`."""

from functools import partial
from pathlib import Path

import numpy as np

from pt2pc_ray.config.files import plain_name, read_json, read_text
from pt2pc_ray.data.manifest import SPLITS
from pt2pc_ray.data.readers.arrays import reading
from pt2pc_ray.data.readers.source import Geometry, Item, Source, visible
from pt2pc_ray.data.readers.structurenet import stored_parts
from pt2pc_ray.errors import InputError
from pt2pc_ray.trees.json_form import read_tree


def find(path: Path) -> Source | None:
    source = Source(str(path), "PT2PC release", [])
    for info in visible(path.glob("stats/part_trees/*/info.txt")):
        category, split = info.parent.name.split("_all_")[0], info.parent.name.rsplit("-", 1)[-1]
        if split not in SPLITS or not (path / "data" / f"{category}_geo").is_dir():
            continue  # the trees of all four categories come with the code; points are a download each
        for number, line in enumerate(read_text(info).splitlines()):
            folder = info.parent / f"pt-{number}"
            # A line may start with the tree's own name or counts; a shape is a word that has a row map.
            ids = [word for word in line.replace(",", " ").split() if (folder / f"{word}.txt").is_file()]
            for id in dict.fromkeys(ids or line.split()):
                files = (folder / "template.json", path / "data" / f"{category}_geo" / f"{id}.npz")
                rows = folder / f"{id}.txt"
                source.items.append(Item(id, plain_name(category), rows, partial(_read, rows, *files), files))
                source.list_in(split, [id])
    return source if source.items else None


def _read(row_map: Path, template: Path, geo: Path, rng: np.random.Generator) -> Geometry:
    tree, objects = read_tree(read_json(template), template)
    with reading(row_map):
        pairs = filter(None, map(str.split, read_text(row_map).splitlines()))
        rows = {int(node): int(row) for node, row in pairs}
        leaves = [fields.get("id") for node, fields in zip(tree.nodes, objects) if not node.tree.children]
        if missing := [leaf for leaf in leaves if not isinstance(leaf, int) or leaf not in rows]:
            raise InputError(f"it gives no row for the template's node {missing[0]}")
        return Geometry(stored_parts(geo, [rows[leaf] for leaf in leaves], rng), tree)  # type: ignore[index]

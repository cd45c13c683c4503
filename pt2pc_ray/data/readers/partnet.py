"""Raw PartNet v0 and PartNet-Mobility: a folder a shape, with a mesh file for each piece."""

import re
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pt2pc_ray.config.files import plain_name, read_json
from pt2pc_ray.data.manifest import Skipped
from pt2pc_ray.data.readers.geometry_files import read_obj
from pt2pc_ray.data.readers.source import Geometry, Item, Source, visible
from pt2pc_ray.data.shape import PART_POINTS
from pt2pc_ray.data.surfaces import areas, sample_surface
from pt2pc_ray.errors import InputError
from pt2pc_ray.trees.json_form import read_tree

TREE = "result_after_merging.json"


def find(path: Path) -> Source | None:
    folders = [path] if (path / TREE).is_file() else visible(path.glob("*/"))
    if not any((folder / TREE).is_file() for folder in folders):
        return None
    source = Source(str(path), "PartNet", [])
    for folder in folders:
        meshes = folder / "objs" if (folder / "objs").is_dir() else folder / "textured_objs"
        if not (meshes.is_dir() or (folder / TREE).is_file()):
            continue
        try:
            read = partial(_read, folder / TREE, meshes)
            source.items.append(Item(folder.name, _category(folder), folder / TREE, read, (meshes,)))
        except InputError as error:
            source.skipped.append(Skipped(id=folder.name, reason=str(error)))
    return source


def _category(folder: Path) -> str:
    meta = read_json(folder / "meta.json") if (folder / "meta.json").is_file() else None
    if isinstance(meta, dict) and meta.get("model_cat"):
        return plain_name(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", str(meta["model_cat"])))
    return read_tree(read_json(folder / TREE), folder / TREE)[0].label


def _read(file: Path, meshes: Path, rng: np.random.Generator) -> Geometry:
    tree, objects = read_tree(read_json(file), file)
    named = [_mesh_names(fields, file) for fields in objects]
    triangles = {}
    for name in sorted({name for names in named for name in names}):
        vertices, faces = read_obj(meshes / f"{name}.obj")
        triangles[name] = vertices.astype(np.float64)[faces]
    parts, in_leaves = [], set[str]()
    for node, names in zip(tree.nodes, named):
        if not node.tree.children:
            in_leaves.update(names)
            try:
                surface = np.concatenate([np.empty((0, 3, 3)), *(triangles[name] for name in names)])
                parts.append(sample_surface(surface, PART_POINTS, rng))
            except InputError:
                raise InputError(f"{meshes}: the meshes of '{node.path}' ({', '.join(names)}) have no area.") from None
    if in_leaves == triangles.keys():
        return Geometry(parts, tree)
    area = {name: float(areas(mesh).sum()) for name, mesh in triangles.items()}
    return Geometry(parts, tree, sum(a for name, a in area.items() if name not in in_leaves) / sum(area.values()))


def _mesh_names(fields: dict[str, Any], file: Path) -> list[str]:
    names = fields.get("objs") or []
    if not isinstance(names, list) or not all(isinstance(name, str) and Path(name).name == name for name in names):
        raise InputError(f"{file}: 'objs' should list the names of files in the mesh folder.")
    return sorted(set(names))

"""One reader a layout. Each `find` takes a path, and gives a source if that path is its layout's root."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from pt2pc_ray.config.prepare import PrepareConfig
from pt2pc_ray.data import synthetic
from pt2pc_ray.data.readers import clouds, partnet, release, structurenet
from pt2pc_ray.data.readers.source import Source, visible
from pt2pc_ray.errors import InputError

_NAMED = (
    release.find,
    structurenet.find,
    partnet.find,
    clouds.find_pc15k,
    clouds.find_modelnet,
    clouds.find_dpm,
)
_EXPECTED = """Expected one of:
  StructureNet     <category>_hier/<id>.json, with or without <category>_geo/<id>.npz
  PartNet          <id>/result_after_merging.json, with objs/ or textured_objs/
  PT2PC's release  stats/part_trees/ beside data/<Category>_geo/
  ShapeNet PC15k   <synset>/train/<id>.npy, or shapenet.hdf5
  ModelNet40       ply_data_train0.h5 and shape_names.txt
  your own clouds  one .npy of shapes x points x 3, or a folder of .npy, .ply, .pts, .xyz, .obj or .off
  synthetic        the word itself, for the built-in furniture"""


def open_source(name: str, config: PrepareConfig) -> Source:
    if name == "synthetic":
        return synthetic.source(config)
    if config.count:
        raise InputError("--count is only for the synthetic source.")
    if "://" in name:
        raise InputError(f"{name}: a source must be on a local or mounted disk.")
    path = Path(name).expanduser().resolve()
    if not path.exists():
        raise InputError(f"{path} doesn't exist.")
    source = _recognise(path)
    source.select(config.category)
    return source


def _recognise(path: Path) -> Source:
    """The layout at `path`, or the one that `path` is a piece of, or the only one below it."""
    if source := _named(path) or _enclosing(path):
        return source
    if source := clouds.find_own(path):
        return source
    level = [path]
    for _ in range(3):
        level = list(islice(_folders_in(level), 2000))
        found = [source for folder in level if (source := _named(folder) or clouds.find_own(folder))]
        if len(found) == 1:
            return found[0]
        if found:
            listing = "".join(f"\n  {source.root} ({source.layout})" for source in found[:10])
            raise InputError(f"{path} holds several sources; give one of them:{listing}")
    raise InputError(f"{path}: no shapes found. {_EXPECTED}")


def _named(path: Path) -> Source | None:
    return next((source for find in _NAMED if (source := find(path))), None)


def _enclosing(path: Path) -> Source | None:
    """Folders that mean nothing alone: a shape's meshes, per-node points, a split of one synset."""
    name = path.name.lower()
    if name in ("objs", "textured_objs", "point_sample"):
        return partnet.find(path.parent)
    if name in ("train", "val", "test"):
        return clouds.find_pc15k(path.parent)
    if name.endswith("_geo") and (source := structurenet.find(path.with_name(f"{path.name[:-4]}_hier"))):
        return source
    if name.endswith("_geo") or name in ("data", "stats", "part_trees") or path.parent.name == "part_trees":
        return next((source for parent in path.parents[:3] if (source := release.find(parent))), None)
    return None


def _folders_in(folders: list[Path]) -> Iterator[Path]:
    for folder in folders:
        yield from (child for child in visible(folder.glob("*")) if child.is_dir())

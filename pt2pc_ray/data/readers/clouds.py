"""Whole clouds with no parts. Each is thinned to the stored size by a random draw, as is usual for them."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from pt2pc_ray.config import limits
from pt2pc_ray.config.files import plain_name, read_text
from pt2pc_ray.data.manifest import SPLITS
from pt2pc_ray.data.readers.arrays import read_npy, reading, xyz
from pt2pc_ray.data.readers.geometry_files import SUFFIXES, read_cloud
from pt2pc_ray.data.readers.source import Geometry, Item, Source, visible
from pt2pc_ray.data.shape import SHAPE_POINTS
from pt2pc_ray.data.splits import read_split_lists
from pt2pc_ray.data.surfaces import resample
from pt2pc_ray.errors import InputError

# The WordNet synsets that generative papers use; any other is known by its number.
_SYNSETS = {
    "02691156": "airplane",
    "02958343": "car",
    "03001627": "chair",
    "03636649": "lamp",
    "04379243": "table",
}


def find_pc15k(path: Path) -> Source | None:
    """`<synset>/<split>/<id>.npy`, from the root or from one synset; any cloud files will do."""
    source = Source(str(path), "ShapeNet PC15k", [])
    for synset in [path] if (path / "train").is_dir() else visible(f.parent for f in path.glob("*/train/")):
        for split in SPLITS:
            items = _files(synset / split, _SYNSETS.get(synset.name, plain_name(synset.name)))
            source.items += items
            source.list_in(split, (item.id for item in items))
    return source if source.items else None


def find_dpm(path: Path) -> Source | None:
    file = path if path.suffix.lower() == ".hdf5" else path / "shapenet.hdf5"
    if not file.is_file():
        return None
    import h5py

    source = Source(str(file), "ShapeNet HDF5", [])
    with reading(file), h5py.File(file) as content:
        for synset, split in (
            (s, p) for s in content for p in SPLITS if isinstance(content.get(f"{s}/{p}"), h5py.Dataset)
        ):
            name = f"{synset}/{split}"
            for row in range(len(content[name])):
                read = partial(_thinned, file, partial(_hdf5_row, file, name, row))
                source.items.append(Item(f"{synset}-{split}-{row}", _SYNSETS.get(synset, synset), file, read))
                source.list_in(split, [source.items[-1].id])
    if not source.items:
        raise InputError(f"{file}: expected data sets named <synset>/train, <synset>/val and <synset>/test.")
    return source


def find_modelnet(path: Path) -> Source | None:
    folder = path.parent if path.suffix == ".h5" else path
    files = {file: split for split in ("train", "test") for file in visible(folder.glob(f"ply_data_{split}*.h5"))}
    if not files:
        return None
    import h5py

    names = read_text(folder / "shape_names.txt").split()
    source = Source(str(folder), "ModelNet40", [], classes=True)
    for file, split in files.items():
        with reading(file), h5py.File(file) as content:
            for row, label in enumerate(content["label"][:].reshape(-1).tolist()):
                if not 0 <= label < len(names):
                    raise InputError(f"row {row} has the label {label}, and shape_names.txt has {len(names)} names")
                read = partial(_thinned, file, partial(_hdf5_row, file, "data", row))
                source.items.append(Item(f"{file.stem}-{row}", plain_name(names[int(label)]), file, read))
                source.list_in(split, [source.items[-1].id])
    return source


def find_own(path: Path) -> Source | None:
    if path.is_dir():
        items = _files(path, None)
        return Source(str(path), "clouds", items, read_split_lists(path)) if items else None
    items = _items(path, None) if path.suffix.lower() in SUFFIXES else []
    return Source(str(path), "clouds", items) if items else None


def _files(folder: Path, category: str | None) -> list[Item]:
    return [item for f in visible(folder.glob("*")) if f.suffix.lower() in SUFFIXES for item in _items(f, category)]


def _items(file: Path, category: str | None) -> list[Item]:
    """One shape, or a shape a row for an array of shapes × points × 3."""
    try:
        shape = read_npy(file).shape if file.suffix.lower() == ".npy" else ()
    except InputError:
        shape = ()  # reported, with the shape's id, when it is read
    if len(shape) != 3:
        return [Item(file.stem, category, file, partial(_read_file, file))]
    reads = (partial(_thinned, file, partial(_npy_row, file, row)) for row in range(shape[0]))
    return [Item(f"{file.stem}-{row}", category, file, read) for row, read in enumerate(reads)]


def _read_file(file: Path, rng: np.random.Generator) -> Geometry:
    return _thinned(file, lambda: read_cloud(file, SHAPE_POINTS, rng), rng)


def _thinned(file: Path, load: Callable[[], np.ndarray], rng: np.random.Generator) -> Geometry:
    with reading(file):
        if (points := xyz(load())).ndim != 2:
            raise InputError(f"expected one cloud, got an array of shape {list(points.shape)}")
        return Geometry([resample(points, SHAPE_POINTS, rng)])


def _npy_row(file: Path, row: int) -> np.ndarray:
    limits.check_size(file, (points := read_npy(file)[row]).nbytes, limits.SHAPE_BYTES)
    return points


def _hdf5_row(file: Path, name: str, row: int) -> np.ndarray:
    import h5py

    with h5py.File(file) as content:
        limits.check_size(file, content[name].nbytes // len(content[name]), limits.SHAPE_BYTES)
        return np.asarray(content[name][row])

"""Meshes and clouds in the common file types."""

import re
import warnings
from pathlib import Path

import numpy as np

from pt2pc_ray.config import limits
from pt2pc_ray.data.readers.arrays import read_npy, reading, xyz
from pt2pc_ray.data.surfaces import sample_surface
from pt2pc_ray.errors import InputError

SUFFIXES = (".npy", ".ply", ".pts", ".xyz", ".obj", ".off")
_VERTEX = re.compile(r"\n[ \t]*v[ \t]+([^\s#].*)")
_FACE = re.compile(r"\n[ \t]*f[ \t]+([^\n#]*)")
_TEXTURE_INDEX = re.compile(r"/\S*")


def _text(file: Path) -> str:
    limits.check_size(file, file.stat().st_size, limits.SHAPE_BYTES)
    return file.read_text(encoding="utf-8-sig", errors="replace")  # only comments and names aren't ASCII


def read_obj(file: Path) -> tuple[np.ndarray, np.ndarray]:
    """Vertices and triangles. Only geometry is parsed, which is several times faster than a full loader."""
    with reading(file):
        text = "\n" + _text(file).replace("\\\n", " ")
        rows, faces = _VERTEX.findall(text), _FACE.findall(text)
        if not rows:
            raise InputError("the mesh has no vertices")
        vertices = xyz(np.loadtxt(rows, ndmin=2, usecols=(0, 1, 2)))
        joined = " 0 ".join([*faces, ""])  # indices start at 1, so 0 can end a face
        corners = np.fromstring(_TEXTURE_INDEX.sub("", joined) if "/" in joined else joined, np.int64, sep=" ")
        ends = np.flatnonzero(corners == 0)
        sizes = np.diff(ends, prepend=-1) - 1
        if len(ends) != len(faces):
            raise InputError("a face names vertex 0, and OBJ counts from 1")
        if (corners < 0).any():  # relative to the vertices before that face
            starts = [[match.start() for match in pattern.finditer(text)] for pattern in (_VERTEX, _FACE)]
            corners = np.where(
                corners < 0, corners + 1 + np.repeat(np.searchsorted(starts[0], starts[1]), sizes + 1), corners
            )
        fan = np.maximum(sizes - 2, 0)
        first = np.repeat(ends - sizes, fan)
        second = first + 1 + np.arange(len(first)) - np.repeat(np.cumsum(fan) - fan, fan)
        triangles = corners[np.stack([first, second, second + 1], 1)] - 1
        if len(triangles) and not 0 <= triangles.min() <= triangles.max() < len(vertices):
            raise InputError("a face names a vertex that isn't there")
        return vertices, triangles


def read_cloud(file: Path, mesh_points: int, rng: np.random.Generator) -> np.ndarray:
    """[points, 3]: a cloud's own points, or `mesh_points` on a mesh's surface."""
    with reading(file):
        limits.check_size(file, file.stat().st_size, limits.SHAPE_BYTES)
        faces = np.empty((0, 3), int)
        match file.suffix.lower():
            case ".npy":
                points = xyz(read_npy(file))
            case ".pts" | ".xyz":
                points = _read_rows(file)
            case ".obj":
                points, faces = read_obj(file)
            case ".ply" | ".off":
                import trimesh

                loaded = trimesh.load(file, process=False, skip_materials=True)
                points, faces = (
                    xyz(np.asarray(getattr(loaded, "vertices", []))),
                    getattr(loaded, "faces", faces),
                )
            case _:
                raise InputError(f"expected one of {', '.join(SUFFIXES)}")
        if points.ndim != 2:
            raise InputError(f"expected one cloud, got an array of shape {list(points.shape)}")
        return sample_surface(points[faces].astype(np.float64), mesh_points, rng) if len(faces) else points


def _read_rows(file: Path) -> np.ndarray:
    """Columns split by spaces or by commas, under an optional point count or header."""
    lines = [line for line in _text(file).splitlines() if line.strip() and not line.lstrip().startswith(("#", "//"))]
    if lines and (lines[0].strip().isdecimal() or not re.search(r"\d", lines[0])):
        lines = lines[1:]
    with warnings.catch_warnings(action="ignore"):  # an empty file is reported by `xyz`
        return xyz(np.loadtxt(lines, ndmin=2, delimiter="," if lines and "," in lines[0] else None))

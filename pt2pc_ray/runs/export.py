"""Writing generated shapes to a folder, a batch at a time, so that memory stays flat."""

from collections.abc import Iterable
from contextlib import ExitStack
from itertools import chain
from typing import Any, ClassVar, Literal

import numpy as np

from pt2pc_ray.errors import InputError
from pt2pc_ray.models.pt2pc import PartGenerator
from pt2pc_ray.render.cloud_files import ArchiveWriter, ply
from pt2pc_ray.render.pictures import Tile, sheet, wrapped
from pt2pc_ray.render.viewer import Viewed, viewer_page
from pt2pc_ray.runs.model import Model
from pt2pc_ray.runs.shapes import Shapes
from pt2pc_ray.store.location import Location
from pt2pc_ray.store.manifest import Manifest, differences
from pt2pc_ray.trees.tree import PartTree

Format = Literal["npz", "ply", "obj", "glb"]
SHOWN = 16  # shapes in the sheet and the page


class ExportManifest(Manifest):
    FILE: ClassVar[str] = "shapes.json"
    KIND: ClassVar[str] = "a folder of shapes from pt2pc"

    request: dict[str, Any]


def claim(out: Location, model: Model, **request: Any) -> None:
    """Only the very same request may write to a folder again."""
    if request["format"] in ("obj", "glb"):
        model.require(PartGenerator, "make meshes")
    manifest = ExportManifest(request={"run": str(model.folder), "weights": model.weights_hash, **request})
    if (held := ExportManifest.claim(out)) and (
        changed := differences(held.request, manifest.model_dump(mode="json")["request"])
    ):
        raise InputError(f"{out} holds other shapes ({changed[0][:200]}). Choose another --out.")
    manifest.write(out)


def generate_to(
    out: Location, model: Model, tree: PartTree | None, n: int, seed: int, format: Format, points: int | None
) -> None:
    trees = model.trees_for(tree, n, seed)
    most_leaves = max((own.leaf_count for own in set(trees)), default=1)
    size = int(np.clip(2**20 // (most_leaves * max(points or 0, 1000)), 1, 64))
    batches = (
        model.decode(trees[i : i + size], model.noise(min(size, n - i), seed, i), points) for i in range(0, n, size)
    )
    first = next(batches)  # whatever is wrong with the request shows before anything is written
    claim(out, model, tree=tree and tree.text, n=n, seed=seed, format=format, points=points)
    if trees and tree is None:
        (out / "trees.txt").write("".join(f"{own}\n" for own in trees))
    write_shapes(out, model, chain([first], batches), format, most_leaves)


def write_shapes(out: Location, model: Model, batches: Iterable[Shapes], format: Format, most_leaves: int = 0) -> None:
    """The shapes in `format`, with `sheet.png` and `view.html` of the first few."""
    shown: list[Viewed] = []
    with ExitStack() as stack:
        archive = stack.enter_context(ArchiveWriter(out / "shapes.npz")) if format == "npz" else None
        written = 0
        for shapes in batches:
            shown += list(shapes.each())[: SHOWN - len(shown)]
            if archive:
                archive.append(_arrays(shapes, most_leaves))
            else:
                _write_files(model, shapes, out, format, written)
            written += len(shapes)
    (out / "sheet.png").write(sheet(wrapped([Tile.of(*shape) for shape in shown]), side=256))
    (out / "view.html").write(viewer_page(model.folder.name, shown))


def _arrays(shapes: Shapes, most_leaves: int) -> dict[str, np.ndarray]:
    if shapes.parts is None or shapes.labels is None:
        return {"points": shapes.points}
    spare = max(0, most_leaves - shapes.parts.shape[1])
    parts = (
        np.pad(shapes.parts, ((0, 0), (0, spare), (0, 0), (0, 0)), constant_values=np.nan) if spare else shapes.parts
    )
    return {"parts": parts, "points": shapes.points, "labels": shapes.labels}


def _write_files(model: Model, shapes: Shapes, out: Location, format: Format, first: int) -> None:
    names = [f"shape_{n:05d}" for n in range(first, first + len(shapes))]
    if format == "ply":
        for name, shape in zip(names, shapes.each()):
            (out / f"{name}.ply").write(ply(*shape))
        return
    for name, mesh in zip(names, model.meshes(shapes)):
        if format == "glb":
            (out / f"{name}.glb").write(mesh.glb())
        else:
            (out / f"{name}.mtl").write(mesh.mtl())
            (out / f"{name}.obj").write(mesh.obj(f"{name}.mtl"))

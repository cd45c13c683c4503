"""Shapes a second for each reader in one process, and raw meshes through `prepare` against a trimesh loop."""

import json
import shutil

import numpy as np
import trimesh

import pt2pc_ray as pt
from tests.benchmarks.timing import alternating, line
from tests.support import layouts
from tests.support.here import prepare_here
from tests.support.reference import reference_folder


def readers(context):
    for name, write in layouts.WRITERS.items():
        source = write(context.scratch / name, 48)
        (taken,) = alternating(lambda: prepare_here(source, context.fresh()), repeats=1, warm=name == "boxes")  # noqa: B023
        line(f"reader {name}, 48 synthetic shapes, one core", taken, against=f"{48 / taken.median:.0f} shapes/s")


def _trimesh_loop(folder):
    def leaves(node):
        return [leaf for child in node.get("children", ()) for leaf in leaves(child)] or [node]

    for shape in sorted(folder.iterdir()):
        for leaf in leaves(json.loads((shape / "result_after_merging.json").read_text())[0]):
            meshes = [trimesh.load_mesh(shape / "objs" / f"{name}.obj", process=False) for name in leaf["objs"]]
            np.asarray(trimesh.sample.sample_surface(trimesh.util.concatenate(meshes), 1000)[0])


def meshes(context, count=800):
    """Ray's start-up is included, so the source is the few shapes at hand, linked many times."""
    folder = context.scratch / "many meshes"
    few = (
        reference_folder() / "data/partnet"
        if reference_folder()
        else layouts.partnet(context.scratch / "few meshes", 8)
    )
    folder.mkdir()
    for n, shape in enumerate(sorted(few.iterdir()) * (count // 8)):
        (folder / str(n)).symlink_to(shape)
    ours, peer = alternating(
        lambda: pt.prepare(folder, context.fresh()), lambda: _trimesh_loop(folder), repeats=1, warm=False
    )
    line(f"prepare, {count} shapes of raw meshes", ours, peer, "serial trimesh loop", "2x")
    shutil.rmtree(folder)

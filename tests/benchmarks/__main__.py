import argparse
import os
import platform
import tempfile
from pathlib import Path

os.environ.setdefault("RAY_ADDRESS", "local")

import torch

from pt2pc_ray.data.dataset import Dataset
from pt2pc_ray.ops.backend import search_dtype
from tests.benchmarks import commands, geometry, networks, on_ray, readers
from tests.benchmarks.context import Context
from tests.support.here import prepare_here
from tests.support.reference import reference_folder

WITHOUT_RAY = [
    networks.cycle,
    networks.parts,
    networks.fpd,
    networks.pdgn,
    geometry.emd,
    geometry.chamfer,
    geometry.farthest,
    geometry.sets,
]
DEFAULT = [
    *WITHOUT_RAY,
    readers.readers,
    readers.meshes,
    on_ray.ray_step,
    on_ray.workers,
    commands.generating,
    commands.scaling,
    commands.jobs,
]
ROWS = {row.__name__: row for row in (*DEFAULT, commands.large)}


def main():
    parser = argparse.ArgumentParser(description="Medians, with half the range of the repeats.")
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of {', '.join(ROWS)}; by default all but large")
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--data", help="a prepared data set; by default the reference chairs, or else synthetic ones")
    parser.add_argument("--weights", help="a paper-preset run on that data set, in place of a fresh generator")
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    if unknown := set(given.rows) - set(ROWS):
        parser.error(f"no such row: {', '.join(unknown)}")
    device = torch.device(given.device)
    name = (
        torch.cuda.get_device_name()
        if given.device == "cuda"
        else torch.cpu.get_capabilities().get("cpu_name", platform.machine())
    )
    print(
        f"{name}, {torch.get_num_threads()} threads, {torch.backends.cpu.get_cpu_capability()}, torch "
        f"{torch.__version__}, searches in {search_dtype(torch.zeros(1, device=device))}"
    )
    with tempfile.TemporaryDirectory() as scratch:
        source = reference_folder() / "data/structurenet/chair_hier" if reference_folder() else "synthetic"
        dataset = Dataset(given.data) if given.data else prepare_here(source, Path(scratch) / "data")
        print(f"data: {dataset.manifest.layout}; generator weights: {given.weights or 'fresh'}")
        for row in [ROWS[name] for name in given.rows] or (WITHOUT_RAY if given.device == "cuda" else DEFAULT):
            row(Context(dataset, Path(scratch), device, given.repeats, given.weights))


if __name__ == "__main__":
    main()

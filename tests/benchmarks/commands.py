"""Commands and Python entry points end to end, start-up included, on small and large inputs."""

import subprocess
import time

import numpy as np
import psutil

import pt2pc_ray as pt
from pt2pc_ray.config.presets import FAMILIES
from pt2pc_ray.runs.history import read_history
from tests.benchmarks.timing import Times, alternating, line
from tests.support.heads import command, family
from tests.support.here import prepare_here, train_here

TWO_LEAVES = "chair(seat_single_surface, back_single_surface)"
FORTY_LEAVES = "chair(seat_surface_bar*10, back_surface_vertical_bar*10, leg*10, back_frame_vertical_bar*10)"


def timed(name, *words):
    """The peak is the summed proportional memory of the command and all that it starts."""
    started, peak = time.perf_counter(), 0
    process = subprocess.Popen(command(*words), stdout=subprocess.DEVNULL)
    while True:
        try:
            code = process.wait(0.5)
            break
        except subprocess.TimeoutExpired:
            peak = max(peak, sum(map(_memory, family(process))))
    line(name, Times((time.perf_counter() - started,)), against=f"peak {peak / 2**20:,.0f} MiB" if peak else "")
    assert code == 0, f"{name} failed"


def _memory(process):
    try:
        return getattr(info := process.memory_full_info(), "pss", info.uss)
    except psutil.Error:
        return 0


def generating(context):
    run = train_here(context.dataset, context.fresh(), steps=40, warm_share=1)
    segmenter = train_here(context.dataset, context.fresh(), model="hierinsseg", steps=2)
    np.save(cloud := context.scratch / "cloud.npy", context.dataset.shapes("val", 0)[0].points)
    timed("pt2pc --help", "--help")
    timed("pt2pc inspect", "inspect", context.dataset.folder)
    for name, tree in (("2 leaves", TWO_LEAVES), ("40 leaves", FORTY_LEAVES)):
        timed(f"pt2pc generate -n 8, {name}", "generate", run, "--tree", tree, "--out", context.fresh())
    for format in ("ply", "obj", "glb"):
        timed(f"pt2pc generate -n 8 --format {format}", "generate", run, "--format", format, "--out", context.fresh())
    for n in (1000, 10_000):
        timed(
            f"pt2pc generate -n {n}",
            "generate",
            run,
            "--tree",
            "chair(seat_single_surface, leg*4)",
            "-n",
            n,
            "--out",
            context.fresh(),
        )
    timed("pt2pc segment", "segment", segmenter, cloud)
    model = pt.load(run, str(context.device))
    for name, tree, n in (
        ("4 leaves", "chair(leg*4)", 16),
        ("40 leaves", FORTY_LEAVES, 16),
        ("4 leaves", "chair(leg*4)", 160),
    ):
        line(f"Model.generate, {n} shapes of {name}", *alternating(lambda: model.generate(tree, n)))  # noqa: B023


def scaling(context):
    """Steps of each model without Ray, on categories that nothing was tuned on too."""
    others = {
        name: prepare_here("synthetic", context.fresh(), category=name, count=200) for name in ("cabinet", "lamp")
    }
    cases = [(model, "chairs", context.dataset, {}) for model in FAMILIES]
    cases += [("pt2pc", name, dataset, {}) for name, dataset in others.items()]
    cases += [("pt2pc", f"chairs, batch {size}", context.dataset, {"batch_size": size}) for size in (4, 128, 320)]
    for model, name, dataset, settings in cases:
        adversarial = {"warm_share": 0, "critic_head_start": 0} if model.startswith("pt2pc") else {}
        history = read_history(
            train_here(dataset, context.fresh(), model=model, minutes=0.12, **adversarial, **settings)
        )
        first, last = history[0], history[-1]
        line(
            f"small {model} step, {name}",
            Times(((last["seconds"] - first["seconds"]) / (last["step"] - first["step"]),)),
        )


def jobs(context):
    data, run = context.dataset.folder, context.fresh()
    timed("pt2pc prepare synthetic, 1,000 shapes", "prepare", "synthetic", "--out", context.fresh())
    timed("pt2pc train, 20 steps", "train", "--data", data, "--out", run, "--steps", 20)
    scorers = {model: context.fresh() for model in ("pointnet", "hierinsseg")}
    for model in list(FAMILIES)[1:]:
        timed(
            f"pt2pc train --model {model}, 20 steps",
            "train",
            "--data",
            data,
            "--model",
            model,
            "--steps",
            20,
            "--out",
            scorers.get(model) or context.fresh(),
        )
    timed(
        "pt2pc sweep, 2 trials of 20 steps",
        "sweep",
        "--data",
        data,
        "--out",
        context.fresh(),
        "--n-critic",
        1,
        2,
        "--steps",
        20,
        "--pointnet",
        scorers["pointnet"],
    )
    evaluations = {
        "fpd, 1,000": ["--metrics", "fpd", "--samples", 1000, "--pointnet", scorers["pointnet"]],
        "fpd, 10,000": ["--metrics", "fpd", "--pointnet", scorers["pointnet"]],
        "his, 10,000": ["--metrics", "his", "--samples", 10_000, "--hierinsseg", scorers["hierinsseg"]],
        "by Chamfer": ["--metrics", "jsd", "mmd-cd", "cov-cd", "1nna-cd", "copy-ratio", "placement", "spread"],
        "by EMD": ["--metrics", "mmd-emd", "cov-emd", "1nna-emd"],
        "coverage and diversity, 4 trees": [
            "--metrics",
            "shape-cov",
            "part-cov",
            "shape-div",
            "part-div",
            "--max-trees",
            4,
        ],
    }
    for name, options in evaluations.items():
        timed(f"pt2pc evaluate, {name}", "evaluate", run, "--out", context.fresh(), *options)


def large(context):
    for count in (5_000, 50_000):
        data = context.fresh()
        timed(f"pt2pc prepare synthetic, {count:,} shapes", "prepare", "synthetic", "--count", count, "--out", data)
        timed(
            "pt2pc train on them, 2 workers, 20 steps",
            "train",
            "--data",
            data,
            "--out",
            context.fresh(),
            "--steps",
            20,
            "--workers",
            2,
        )

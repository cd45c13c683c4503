"""Ray Train's cost a step, and data parallelism's gain."""

import torch

import pt2pc_ray as pt
from pt2pc_ray.runs.history import read_history
from tests.benchmarks.timing import Times, line
from tests.support.here import train_here


def _step_seconds(run):
    """From the logged clock, after the first lines, which include loading kernels."""
    history = read_history(run)[1:]
    return Times(tuple((b["seconds"] - a["seconds"]) / (b["step"] - a["step"]) for a, b in zip(history, history[1:-1])))


def ray_step(context):
    settings = {"preset": "small", "warm_share": 0, "critic_head_start": 0, "minutes": 0.3}
    cores = torch.get_num_threads()
    here = _step_seconds(train_here(context.dataset, context.fresh(), **settings))
    on_ray = _step_seconds(pt.train(context.dataset, context.fresh(), cpus_per_worker=cores, device="cpu", **settings))
    line(
        "a small step through Ray Train",
        on_ray,
        against=f"without Ray {here}: {on_ray.median / here.median - 1:+.0%}",
        target="within 5%",
    )


def workers(context):
    settings = {
        "preset": "paper",
        "recipe": "paper",
        "cpus_per_worker": 1,
        "steps": 29,
        "n_critic": 30,
        "device": "cpu",
    }
    times = []
    for count in (2, 1):
        history = read_history(pt.train(context.dataset, context.fresh(), workers=count, **settings))
        first, last = history[0], history[-1]
        times.append(Times(((last["seconds"] - first["seconds"]) / (last["step"] - first["step"]),)))
    line("a paper critic step, two one-core workers", *times, "one", "1.7x")

"""Preparing and training in this process, for tests of everything that isn't Ray."""

from pt2pc_ray.config.prepare import PrepareConfig
from pt2pc_ray.data.dataset import Dataset
from pt2pc_ray.data.preparation import Preparation
from pt2pc_ray.store.location import Location
from pt2pc_ray.training.loop import Job, train_shard
from pt2pc_ray.training.planning import Request, is_finished
from pt2pc_ray.training.team import Team

# A PT2PC that takes milliseconds a step, and reaches every phase within a dozen steps.
TINY = {
    "preset": "small",
    "batch_size": 4,
    "critic_head_start": 1,
    "network": {"feature_width": 32, "decoder_width": 32, "critic_width": 16, "part_points": 32, "whole_points": 64},
}
TINY_PDGN = {"model": "pdgn", "preset": "small", "batch_size": 4, "network": {"channels": 4, "seed_points": 16}}


def prepare_here(source, out, **settings):
    plan = Preparation(str(source), Location.of(out), PrepareConfig(**settings))
    if not plan.finished():
        for chunk in plan.begin():
            chunk.write(plan.out)
        plan.finish()
    return Dataset(out)


def train_here(dataset, out, start_from=None, objective=None, report=lambda _: None, validator=None, **settings):
    request, folder = Request(settings, start_from and Location.of(start_from), objective), Location.of(out)
    config = request.config(preset="small")
    manifest, kind = request.manifest(config, dataset), request.kind(config)
    if not is_finished(folder, manifest, budget_given=True):
        manifest.write(folder)
        shard = dataset.read(dataset.ids("train"), kind.part_points(config))
        train_shard(Job(folder, manifest, kind, validator), shard, Team(), report)
    return folder

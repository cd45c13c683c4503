"""The path that a GPU takes."""

import math

import pytest
import torch

from pt2pc_ray.config.presets import FAMILIES, resolve
from pt2pc_ray.training.batch import Batch
from pt2pc_ray.training.catalogue import OBJECTIVES
from pt2pc_ray.training.learner import Learner
from pt2pc_ray.training.team import Team


def learner_on(device, model, chairs, **settings):
    config = resolve({"model": model, "preset": "small", "batch_size": 3, **settings})
    learner = Learner(OBJECTIVES[model], config, chairs.facts(), Team(device=torch.device(device)))
    learner.hold(chairs.read(chairs.ids("train")[:3], OBJECTIVES[model].part_points(config)))
    return learner


# HierInsSeg is left out: its Hungarian match is on the host by design.
@pytest.mark.parametrize("model", [model for model in FAMILIES if model != "hierinsseg"])
def test_no_loss_reads_a_value_back_to_the_host(model, chairs):
    """Meta tensors have no values, so any read fails, and so does any tensor left on the CPU."""
    network = {"network": {"whole_points": 8}} if "whole_points" in FAMILIES[model].sizes.model_fields else {}
    learner = learner_on("meta", model, chairs, **network)
    for name, update in learner.updates.items():
        learner.backward(name, Batch(learner.shard, learner.facts, torch.zeros(1, device="meta"), 0.1))
        assert all(p.grad.is_meta for module in update.modules for p in module.parameters())


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
@pytest.mark.parametrize("kernels", ["portable", "triton"])
@pytest.mark.parametrize("model", FAMILIES)
def test_every_model_takes_steps_on_a_gpu(model, kernels, chairs, monkeypatch):
    monkeypatch.setenv("PT2PC_KERNELS", kernels)
    learner = learner_on(
        "cuda", model, chairs, steps=6, **({"critic_head_start": 0} if model.startswith("pt2pc") else {})
    )
    for _ in range(6):
        learner.step()
    assert all(map(math.isfinite, learner.take_means().values()))

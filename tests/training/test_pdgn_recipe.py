"""PDGN's fast recipe. The paper's is held to its twin in tests/models/test_pdgn.py."""

import numpy as np
import pytest
import torch

import pt2pc_ray as pt
from pt2pc_ray.config.presets import resolve
from pt2pc_ray.data.manifest import DataFacts
from pt2pc_ray.data.shape import Shape
from pt2pc_ray.metrics.sets import set_scores
from pt2pc_ray.models.pdgn import normalised
from pt2pc_ray.training.learner import Learner
from pt2pc_ray.training.pdgn import Pdgn, shape_preserving_loss, variety_loss
from pt2pc_ray.training.team import Team
from tests.support.here import TINY_PDGN, train_here


def objective(**settings):
    torch.manual_seed(0)
    return Pdgn(resolve(TINY_PDGN | settings), DataFacts())


def thickness(clouds):
    extents = np.linalg.svd(clouds - clouds.mean(1, keepdims=True), compute_uv=False)
    return np.median(extents[:, 2] / extents[:, 0])


@pytest.mark.slow
def test_the_small_preset_learns_at_every_resolution_and_none_is_flat(chairs, tmp_path):
    untrained, trained = (pt.load(train_here(chairs, tmp_path / str(n), model="pdgn", steps=n)) for n in (1, 200))
    shapes = np.stack([shape.points for shape in chairs.shapes("train", 0)[:24]])
    for points in trained.network.resolutions:
        real = shapes[:, :points]
        before, after = (model.generate(n=24, points=points).points for model in (untrained, trained))
        assert set_scores(after, real).mmd < 0.5 * set_scores(before, real).mmd
        assert thickness(after) > 0.7 * thickness(real)


@torch.no_grad()
def test_shrinking_evades_the_shape_preserving_loss_only_under_the_paper_recipe():
    def share_left(pdgn):
        z = pdgn.network.noise(4)
        before = shape_preserving_loss(pdgn.fake(z), pdgn.regions)
        for block in pdgn.network.blocks:
            block.coordinates[-1].weight *= 0.1
            block.coordinates[-1].bias *= 0.1
        return float(shape_preserving_loss(pdgn.fake(z), pdgn.regions) / before)

    assert abs(share_left(objective()) - 1) < 0.1
    assert share_left(objective(recipe="paper")) < 0.05


def test_the_variety_loss_ignores_order_and_sees_flat_or_alike_shapes(chairs):
    torch.manual_seed(0)
    clouds = normalised(torch.tensor(np.stack([shape.points[:256] for shape in chairs.shapes("train", 0)[:40]])))[0]
    real, others = clouds.chunk(2)
    assert variety_loss(real, real.flip(0, 1)) < 1e-6
    for spoiled in (others[:1].expand_as(others), normalised(others * torch.tensor([1.0, 1, 0]))[0]):
        assert variety_loss(real, spoiled) > 1.5 * variety_loss(real, others)


def test_a_step_runs_the_generator_once_and_carries_no_fakes_over(chairs):
    learner, calls = Learner(Pdgn, resolve(TINY_PDGN), chairs.facts(), Team()), []
    learner.hold(chairs.shapes("train", 0)[:8])
    learner.objective.network.register_forward_hook(lambda *_: calls.append(learner.progress.step))
    for _ in range(3):
        learner.step()
    assert calls == [0, 1, 2] and not learner.objective.latest


def test_low_resolutions_cover_a_cloud_in_any_stored_order():
    line = np.linspace(0, 1, 2048, dtype=np.float32)[:, None].repeat(3, 1)
    points = objective().prepare(Shape(id="line", category="line", points=line)).points
    assert np.diff(np.sort(points[:32, 0])).max() < 0.07
    np.testing.assert_array_equal(np.sort(points, 0), line)

import errno
from pathlib import Path

import numpy as np
import pytest
import torch

import pt2pc_ray as pt
from pt2pc_ray.config.presets import FAMILIES
from pt2pc_ray.evaluation.validation import PlacementValidator
from pt2pc_ray.runs import checkpoints
from pt2pc_ray.runs.history import read_history
from pt2pc_ray.store.location import Location
from pt2pc_ray.training.batch import batch_rows
from pt2pc_ray.training.tree_gan import Pt2pc
from tests.support import layouts
from tests.support.here import TINY, prepare_here, train_here


class Killed(Exception):
    pass


def die_at(step):
    def report(report):
        if report.record["step"] == step:
            raise Killed

    return report


def weights(run):
    return checkpoints.latest(Location.of(run)).weights_hash


@pytest.mark.parametrize("model", FAMILIES)
def test_every_model_resumes_bit_for_bit(model, chairs, tmp_path):
    settings = (TINY if FAMILIES[model].sizes is FAMILIES["pt2pc"].sizes else {"batch_size": 2}) | {
        "model": model,
        "steps": 8,
    }
    whole = train_here(chairs, tmp_path / "whole", **settings)
    for step in (2, 7):
        with pytest.raises(Killed):
            train_here(chairs, tmp_path / "broken", report=die_at(step), checkpoint_seconds=0, **settings)
    broken = train_here(chairs, tmp_path / "broken", checkpoint_seconds=0, **settings)
    assert weights(broken) == weights(whole)
    assert [record["step"] for record in read_history(broken)] == list(range(1, 9))
    assert (broken / "tensorboard").names()


def test_the_warm_start_learns(chairs, tmp_path):
    settings = TINY | {"batch_size": 8, "warm_share": 1, "steps": 200, "validations": 10}
    scores = [
        r["val/placement"]
        for r in read_history(train_here(chairs, tmp_path, validator=PlacementValidator(chairs), **settings))
        if "val/placement" in r
    ]
    assert len(scores) == 10 and scores[-1] < 0.75 * scores[0]


def test_a_failing_validation_does_not_stop_training(chairs, tmp_path):
    reports = []
    train_here(chairs, tmp_path, validator=lambda _: 1 / 0, report=reports.append, validations=2, steps=4, **TINY)
    assert "division by zero" in reports[0].warning and reports[-1].saved and reports[-1].used == 1


def test_every_shape_is_used_once_a_pass():
    rows = [row for step in range(14) for row in batch_rows(21, 3, 0, step, 0)]
    assert sorted(rows[:21]) == sorted(rows[21:]) == list(range(21)) and rows[:21] != rows[21:]


def test_a_raised_budget_goes_on_and_leaves_the_warm_start_where_it_ended(chairs, tmp_path):
    ends = [pt.load(train_here(chairs, tmp_path, steps=steps, **TINY)).progress for steps in (10, 14)]
    assert (ends[1].step, ends[1].warm_end) == (14, ends[0].warm_end)


def test_a_changed_run_is_refused_by_name(chairs, run, tmp_path):
    before = weights(run)
    for changes, message in [
        ({"n_critic": 7}, "n_critic was 2, now 7"),
        ({"steps": 5}, "only be raised"),
        ({"network": TINY["network"] | {"tree_width": 5}}, "network.tree_width"),
    ]:
        with pytest.raises(pt.InputError, match=message):
            train_here(chairs, run, **TINY | {"steps": 60} | changes)
    with pytest.raises(pt.InputError, match="the data set was"):
        train_here(prepare_here("synthetic", tmp_path, count=20), run, **TINY, steps=60)
    assert weights(run) == before


@pytest.mark.parametrize("file", ["weights.safetensors", "state.safetensors", "checkpoint.json"])
def test_a_truncated_newest_checkpoint_falls_back(file, chairs, tmp_path):
    settings = TINY | {"steps": 6, "checkpoint_seconds": 0}
    expected = weights(train_here(chairs, tmp_path, **settings))
    damaged = tmp_path / "checkpoints" / "00000006" / file
    damaged.write_bytes(damaged.read_bytes()[:50])
    assert checkpoints.latest(Location.of(tmp_path), (checkpoints.WEIGHTS, checkpoints.STATE)).progress.step == 5
    assert weights(train_here(chairs, tmp_path, **settings)) == expected
    assert len(damaged.read_bytes()) > 50


def test_a_write_that_fails_leaves_the_last_checkpoint(chairs, tmp_path, monkeypatch):
    def replace(self, target, real=Path.replace):
        if "00000004/state" in str(target):
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(self, target)

    with monkeypatch.context() as patch, pytest.raises(pt.RunError, match=r"No space left.*resumes from step 3"):
        patch.setattr(Path, "replace", replace)
        train_here(chairs, tmp_path, steps=6, checkpoint_seconds=0, **TINY)
    assert pt.load(tmp_path).progress.step == 3
    assert pt.load(train_here(chairs, tmp_path, steps=6, **TINY)).progress.step == 6


class Poisoned(Pt2pc):
    """Its loss stays finite, and its gradient turns NaN at the third step."""

    calls = 0

    def warm_losses(self, batch):
        self.calls += 1
        losses = super().warm_losses(batch)
        if self.calls == 3:
            losses["loss"].register_hook(lambda gradient: gradient * torch.nan)
        return losses


def test_divergence_never_replaces_a_good_checkpoint(chairs, tmp_path):
    network = pt.load(train_here(chairs, tmp_path / "sizes", steps=1, **TINY)).manifest.config.network
    with pytest.raises(pt.RunError, match=r"diverged.*step 3"):
        train_here(
            chairs,
            tmp_path / "run",
            objective=Poisoned,
            steps=9,
            warm_share=1,
            checkpoint_seconds=0,
            network=network,
            batch_size=2,
        )
    model = pt.load(tmp_path / "run", network=Poisoned.network_type)
    assert model.progress.step == 2 and np.isfinite(model.generate(n=1).points).all()


def test_fine_tuning_matches_labels_by_path(chairs, run, tmp_path):
    fewer = prepare_here("synthetic", tmp_path / "data", count=5, seed=3)
    assert fewer.manifest.labels != chairs.manifest.labels
    tuned = pt.load(train_here(fewer, tmp_path / "run", start_from=run, steps=1))
    assert tuned.manifest.data.labels == chairs.manifest.labels and tuned.progress.warm_end == 0
    assert len(tuned.manifest.data.fingerprints) == len(chairs.ids("train")) + len(fewer.ids("train"))
    np.testing.assert_array_equal(tuned.generate("chair(leg*4)").parts, pt.load(run).generate("chair(leg*4)").parts)
    with pytest.raises(pt.InputError, match="Unknown label 'lamp"):
        train_here(
            prepare_here("synthetic", tmp_path / "lamps", count=4, category="lamp"), tmp_path / "no", start_from=run
        )


def test_whole_clouds_train_the_models_that_need_no_tree(tmp_path):
    dataset = prepare_here(layouts.modelnet(tmp_path / "in", 18), tmp_path / "data")
    assert (
        read_history(train_here(dataset, tmp_path / "a", model="pointnet", steps=60, batch_size=8))[-1][
            "train/accuracy"
        ]
        > 0.75
    )
    assert pt.load(train_here(dataset, tmp_path / "b", model="pdgn", steps=1, batch_size=2)).generate(
        n=2
    ).points.shape == (2, 512, 3)
    with pytest.raises(pt.InputError, match="needs part trees"):
        train_here(dataset, tmp_path / "c")

"""Preparing and training through the Python interface, on one private Ray."""

import pytest
import ray

import pt2pc_ray as pt
from docs.examples.own_model import Boxes, FitBoxes
from pt2pc_ray.cluster.desk import writing
from pt2pc_ray.cluster.shards import shapes_of, training_rows
from pt2pc_ray.runs.history import read_history
from pt2pc_ray.store.location import Location
from tests.support.here import TINY

pytestmark = pytest.mark.usefixtures("ray_here")


@pytest.mark.parametrize("workers", [1, 2])
def test_the_content_is_the_same_on_any_number_of_workers(workers, chairs, tmp_path):
    assert pt.prepare("synthetic", tmp_path, workers, count=60).manifest.content_hash == chairs.manifest.content_hash


def test_shards_hold_every_training_shape_once_and_thinned(chairs):
    shards = [list(shapes_of(rows.iterator())) for rows in training_rows(chairs, 16, 3).values()]
    assert [shape.id for shard in shards for shape in shard] == chairs.ids("train")
    assert max(map(len, shards)) - min(map(len, shards)) <= 1 and shards[2][0].parts.shape[1:] == (16, 3)


def test_two_workers_train_and_one_resumes(chairs, tmp_path, capsys):
    run = pt.train(chairs, tmp_path, workers=2, steps=12, validations=1, **TINY)
    assert {"critic/wasserstein", "generator/loss", "val/placement"} <= read_history(run)[-1].keys()
    assert (run / "samples").names() and f"The run is in {tmp_path}" in capsys.readouterr().out
    assert pt.load(pt.train(chairs, tmp_path, workers=1, steps=14, **TINY)).progress.step == 14
    pt.train(chairs, tmp_path, steps=14, **TINY)
    assert "already been trained" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"workers": 33}, "batch of 32 can't feed 33"),
        ({"cpus_per_worker": 4096}, "don't fit"),
        ({"device": "cuda"}, "no GPU"),
    ],
)
def test_what_cannot_fit_is_refused_at_once(settings, message, chairs, tmp_path):
    if ray.cluster_resources().get("GPU"):
        pytest.skip("this machine has a GPU")
    with pytest.raises(pt.InputError, match=message):
        pt.train(chairs, tmp_path / "run", **settings)
    assert not (tmp_path / "run").exists()


def test_two_writers_cannot_share_a_run(chairs, tmp_path):
    with writing(Location.of(tmp_path)), pytest.raises(pt.InputError, match="Another command is writing"):
        pt.train(chairs, tmp_path, steps=1)


def test_a_plain_bug_is_shown_and_not_retried(chairs, tmp_path, capsys):
    class Buggy(FitBoxes):
        def losses(self, batch):
            raise KeyError("my own mistake")

    with pytest.raises(pt.RunError, match="my own mistake"):
        pt.train(chairs, tmp_path, objective=Buggy, steps=2)
    assert "Restarting" not in capsys.readouterr().out


@pytest.mark.slow
def test_an_outside_model_trains_sweeps_and_is_evaluated(chairs, scorers, tmp_path):
    sweep = pt.sweep(
        chairs,
        tmp_path / "sweep",
        objective=FitBoxes,
        steps=120,
        rate=[1e-9, 1e-2],
        pointnet=scorers["pointnet"],
        score_samples=16,
    )
    assert [trial.settings["rate"] for trial in sweep.trials] == [1e-2, 1e-9] and len(sweep.trials[0].curve) == 4
    models = {
        name: pt.load(tmp_path / "sweep" / trial.folder, network=Boxes)
        for name, trial in zip(("best", "worst"), sweep.trials)
    }
    assert pt.load(tmp_path / "sweep", network=Boxes).weights_hash == models["best"].weights_hash
    best, worst = pt.evaluate(models, chairs, tmp_path / "scores", metrics=["placement"]).runs
    assert best.model == "fitboxes" and best.metrics["placement"] < worst.metrics["placement"]

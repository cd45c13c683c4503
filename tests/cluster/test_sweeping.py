import csv
from pathlib import Path

import pytest

import pt2pc_ray as pt
from pt2pc_ray.config.files import read_settings
from pt2pc_ray.config.presets import resolve
from pt2pc_ray.evaluation.ranking import ranked
from pt2pc_ray.runs.manifest import Trial
from pt2pc_ray.store.location import Location
from pt2pc_ray.training.planning import Request
from pt2pc_ray.training.trials import plan_trials
from tests.support.here import TINY, TINY_PDGN


def test_only_trials_that_differ_adversarially_share_a_warm_start():
    points = [{"n_critic": n, "seed": seed} for n in (1, 5) for seed in (0, 1)]
    warm, trials = plan_trials(Request({"minutes": 10}), points, {"preset": "small"}, Location.of("/sweep"))
    assert [str(trial.request.start_from) for trial in trials] == ["/sweep/warm/00", "/sweep/warm/01"] * 2
    assert all(warm[0].config.minutes + trial.config.minutes == pytest.approx(10) for trial in trials)


def test_winners_within_the_noise_tie():
    scores = {"a": 5.0, "b": 3.0, "c": 3.2}
    trials = [
        Trial(folder=name, settings={}, status="finished", score=score, noise=0.1) for name, score in scores.items()
    ]
    order = ranked([Trial(folder="d", settings={}, status="stopped", score=1.0, noise=0.1), *trials])
    assert [(trial.folder, trial.tied) for trial in order] == [("b", False), ("c", True), ("a", False), ("d", False)]


@pytest.fixture
def sweep(chairs, scorers, ray_here, tmp_path):
    def run(base=TINY, **settings):
        return pt.sweep(chairs, tmp_path / "sweep", pointnet=scorers["pointnet"], score_samples=16, **base | settings)

    return run


@pytest.mark.slow
def test_a_grid_survives_a_diverged_trial_and_resumes(sweep, cli, tmp_path):
    folder, settings = tmp_path / "sweep", {"steps": 24, "n_critic": [1, 2], "lambda_gp": [1, 1e39]}
    first = sweep(**settings)
    assert [trial.status for trial in first.trials] == ["finished"] * 2 + ["diverged"] * 2 and len(
        first.references
    ) == 1
    assert len(list(csv.DictReader((folder / "results.csv").open()))) == 5 and (folder / "heatmap.png").stat().st_size
    assert resolve(read_settings(folder / "best.yaml")).n_critic == first.trials[0].settings["n_critic"]
    assert pt.load(folder).folder.path == str(folder / first.best) and "warm start alone" in cli("inspect", folder)

    # As if it had been killed before one trial's last checkpoint.
    Location.of(folder / "trials/000.json").remove()
    Location.of(max((folder / "trials/000/checkpoints").iterdir())).remove()
    untouched = {file: file.stat().st_mtime_ns for file in Path(folder / "trials/002").rglob("*.json")}
    assert [(t.folder, t.score) for t in sweep(**settings).trials] == [(t.folder, t.score) for t in first.trials]
    assert untouched == {file: file.stat().st_mtime_ns for file in untouched}
    with pytest.raises(pt.InputError, match="differs"):
        sweep(**settings | {"n_critic": [1, 3]})


@pytest.mark.slow
def test_a_sweep_fails_if_every_trial_does(sweep):
    with pytest.raises(pt.RunError, match="Every trial failed"):
        sweep(steps=4, warm_share=0, lambda_gp=[1e39])


@pytest.mark.slow
def test_asha_stops_poor_sampled_trials(sweep, tmp_path):
    (file := tmp_path / "space.yaml").write_text("trials: 4\nspace:\n  warm-rate: {low: 1e-7, high: 1e-2, log: true}\n")
    trials = sweep(config=file, warm_share=1, steps=600).trials
    assert trials[0].status == "finished" and trials[-1].status == "stopped"
    assert trials[-1].steps < 600 and trials[-1].settings["warm_rate"] < trials[0].settings["warm_rate"]


@pytest.mark.slow
def test_pdgn_sweeps_k_on_two_workers(sweep, tmp_path):
    trials = sweep(TINY_PDGN, steps=4, workers=2, space={"network.k": [2, 6]}).trials
    assert [trial.status for trial in trials] == ["finished"] * 2
    runs = [pt.load(tmp_path / "sweep" / trial.folder) for trial in trials]
    assert {(run.network.sizes.k, run.manifest.config.workers) for run in runs} == {(2, 2), (6, 2)}

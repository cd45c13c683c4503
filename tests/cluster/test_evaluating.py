import json

import numpy as np
import pytest

import pt2pc_ray as pt
from pt2pc_ray import metrics
from pt2pc_ray.cluster import pool
from pt2pc_ray.config.evaluate import METRICS
from pt2pc_ray.evaluation.validation import features
from tests.support.here import TINY, prepare_here, train_here

pytestmark = pytest.mark.usefixtures("ray_here")
SMALL = {"samples": 300, "per_tree": 2, "max_trees": 1}


def test_every_metric_or_its_reason(chairs, run, scorers, tmp_path):
    whole = train_here(chairs, tmp_path / "<b>whole", model="b-whole", steps=2, **TINY)
    pdgn = train_here(chairs, tmp_path / "pdgn", model="pdgn", steps=2, batch_size=2)
    settings = SMALL | scorers | {"samples": 20, "split": "val", "metrics": "all"}
    ours, baseline, unconditional = (
        results := pt.evaluate([run, whole, pdgn], chairs, tmp_path / "out", **settings)
    ).runs
    assert ours.metrics.keys() == METRICS.keys() and all(map(np.isfinite, ours.metrics.values()))
    assert baseline.absent == dict.fromkeys(["part-cov", "part-div", "placement", "spread"], "the model makes no parts")
    assert "no tree" in unconditional.absent["his"] and "fpd" in unconditional.metrics
    assert results.real[0].metrics["mmd-emd"] < ours.metrics["mmd-emd"] and "his" in results.real[0].metrics
    stored = json.loads((tmp_path / "out" / "results.json").read_text())["runs"][0]["protocol"]
    assert (
        stored["emd"].startswith("auction")
        and stored["max_trees"] == 1
        and not stored["scorers"]["pointnet"]["paper_scale"]
    )
    page = (tmp_path / "out" / "report.html").read_text()
    assert "&lt;b&gt;whole" in page and "<b>whole" not in page
    with pytest.raises(pt.InputError, match="seed was 0, now 1"):
        pt.evaluate([run, whole, pdgn], chairs, tmp_path / "out", seed=1, **settings)


def test_actors_and_interruptions_change_nothing(chairs, run, scorers, tmp_path, monkeypatch, capsys):
    settings = SMALL | scorers | {"samples": 260, "max_trees": 4}
    alone = pt.evaluate(run, chairs, tmp_path / "one", actors=1, **settings)

    def interrupted(*arguments, real=pool.score):
        for count, result in enumerate(real(*arguments)):
            if count == 3:
                raise KeyboardInterrupt
            yield result

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(pool, "score", interrupted)
        pt.evaluate(run, chairs, tmp_path / "two", actors=2, **settings)
    assert len(list((tmp_path / "two" / "pieces").iterdir())) == 3 and not (tmp_path / "two" / "results.json").exists()
    resumed = pt.evaluate(run, chairs, tmp_path / "two", actors=2, **settings)
    assert resumed.runs[0].metrics == pytest.approx(alone.runs[0].metrics, rel=1e-3)
    _, first, second = (
        int(line.split()[0]) for line in capsys.readouterr().out.splitlines() if "pieces to score" in line
    )
    assert second == first - 3


def test_own_samples_as_files_or_callables(cli, chairs, scorers, tmp_path):
    real, train = chairs.shapes("test"), np.stack([shape.points for shape in chairs.shapes("train")])
    parts = {shape.tree.text: shape.parts for shape in real}

    def shifted(tree, seed):
        return parts[tree.text] + np.float32([0.3, 0, 0])

    chosen = ["fpd", "mmd-cd", "cov-cd", "1nna-cd", "placement", "spread"]
    cli("conditions", "--data", chairs.folder, "--out", tmp_path / "mine", "--samples", 20, "--metrics", *chosen)
    for condition in json.loads((tmp_path / "mine" / "conditions.json").read_text())["conditions"]:
        np.save(
            tmp_path / "mine" / condition["name"],
            [shifted(pt.PartTree.parse(condition["text"]), 0)] * condition["samples"],
        )
    np.save(tmp_path / "plain.npy", train.astype(np.float64))
    np.save(tmp_path / "few.npy", train[:3])
    runs = [shifted, tmp_path / "mine", tmp_path / "plain.npy", tmp_path / "few.npy"]
    results = pt.evaluate(runs, chairs, tmp_path / "out", samples=20, metrics=chosen, pointnet=scorers["pointnet"])
    called, filed, plain, few = results.runs
    assert called.metrics == filed.metrics and called.metrics["placement"] == pytest.approx(0.3, abs=0.03)
    expected = metrics.set_scores(train[: len(real)], [shape.points for shape in real])
    assert [plain.metrics[name] for name in ("mmd-cd", "cov-cd", "1nna-cd")] == pytest.approx(
        [expected.mmd, expected.cov, expected.nna]
    )
    pointnet = pt.load(scorers["pointnet"]).network
    whole = metrics.frechet_distance(
        features(pointnet, train[:20]), features(pointnet, np.stack([s.points for s in real]))
    )
    assert plain.metrics["fpd"] == pytest.approx(whole, rel=1e-3)
    assert not few.metrics and "3 of the 20 samples" in few.absent["fpd"]
    assert any("may overlap" in note for note in results.notes)


def test_released_statistics_stand_in_for_the_real_side(chairs, run, scorers, tmp_path):
    real = features(pt.load(scorers["pointnet"]).network, np.stack([shape.points for shape in chairs.shapes("test")]))
    np.savez(tmp_path / "stats.npz", mean=real.mean(0), cov=np.cov(real.T))
    settings = {"metrics": "fpd", "samples": 20, "pointnet": scorers["pointnet"], "actors": 1}
    given = pt.evaluate(run, chairs, tmp_path / "a", real_stats=tmp_path / "stats.npz", **settings)
    assert given.runs[0].metrics == pytest.approx(
        pt.evaluate(run, chairs, tmp_path / "b", **settings).runs[0].metrics, rel=1e-4
    )


def test_a_test_split_that_the_run_trained_on_is_an_error(chairs, run, tmp_path):
    (tmp_path / "train.txt").write_text("\n".join(chairs.ids("test")))
    (tmp_path / "test.txt").write_text("\n".join(chairs.ids("train")[:2]))
    with pytest.raises(pt.InputError, match="was trained on 2 of the 2 shapes"):
        pt.evaluate(run, prepare_here("synthetic", tmp_path / "data", count=60, splits=tmp_path), tmp_path / "out")


def test_nothing_is_scored_by_accident(chairs, run, scorers, tmp_path):
    for runs, settings, message in [
        ([], {}, "Name a run"),
        (tmp_path / "absent", {}, "is not a run"),
        (scorers["pointnet"], {}, "can't generate"),
        (run, {"metrics": "fid"}, "Did you mean 'fpd'"),
        (run, {"metrics": "jsd", "pointnet": scorers["pointnet"]}, "only read by"),
        (run, {"metrics": "fpd", "pointnet": scorers["hierinsseg"]}, "needs a run of the model pointnet"),
        (lambda tree, seed: np.full((9, 3), np.nan), {"metrics": "jsd", "actors": 1}, "NaN"),
    ]:
        with pytest.raises(pt.InputError, match=message):
            pt.evaluate(runs, chairs, tmp_path / "out", **settings)

"""`ray job submit`, against a head that infra/local_head.py starts."""

import shutil

import pytest

import pt2pc_ray as pt
from tests.support.heads import ROOT, Head, titled, wait_until


@pytest.fixture(scope="module")
def head(tmp_path_factory):
    cwd = tmp_path_factory.mktemp("head")
    shutil.copytree(ROOT / "jobs", cwd / "jobs")
    with Head(cwd) as started:
        yield started


def test_a_training_job_says_where_its_run_is(head, chairs):
    done = head.submit("jobs/train.py", "--data", chairs.folder, "--steps", 4)
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"The run is in {head.cwd}/runs/pt2pc" in done.stdout and pt.load(head.cwd / "runs/pt2pc").progress.step == 4


def test_a_failed_job_exits_non_zero_with_one_message(head):
    done = head.submit("jobs/evaluate.py", "nowhere")
    assert done.returncode != 0 and "is not a run" in done.stdout and "Traceback" not in done.stdout


@pytest.mark.slow
def test_a_training_job_needs_no_arguments_and_a_stopped_one_leaves_its_run(tmp_path):
    shutil.copytree(ROOT / "jobs", tmp_path / "jobs")
    with Head(tmp_path) as own:
        assert own.submit("jobs/train.py", options=["--no-wait", "--submission-id", "plain"]).returncode == 0
        wait_until(lambda: list(tmp_path.glob("runs/pt2pc/checkpoints/*/checkpoint.json")), 400)
        assert "synthetic" in own.job("logs", "plain").stdout and own.job("stop", "plain").returncode == 0
        wait_until(lambda: not titled(own.processes(), "ray::RayTrainWorker"), 90)
    model = pt.load(tmp_path / "runs/pt2pc")
    assert model.progress.step > 0 and model.generate("chair(leg*4)", n=1).parts.shape == (1, 4, 1000, 3)


@pytest.mark.slow
@pytest.mark.parametrize("uploaded", [False, True])
def test_all_four_jobs_and_no_output_in_rays_copy(uploaded, head, scorers, tmp_path):
    options = (
        ["--working-dir", str(ROOT), "--runtime-env-json", f'{{"env_vars": {{"PT2PC_HOME": "{tmp_path}"}}}}']
        if uploaded
        else []
    )
    scorer = ["--pointnet", scorers["pointnet"]]
    for words in (
        ["jobs/prepare.py", "synthetic", "--count", 30, "--out", "four/data"],
        ["jobs/train.py", "--data", "four/data", "--steps", 2, "--out", "four/run"],
        [
            "jobs/sweep.py",
            "--data",
            "four/data",
            "--from",
            "four/run",
            "--steps",
            2,
            "--n-critic",
            1,
            "--score-samples",
            8,
            *scorer,
            "--out",
            "four/sweep",
        ],
        ["jobs/evaluate.py", "four/sweep", "--metrics", "fpd", "--samples", 8, *scorer, "--out", "four/scores"],
    ):
        done = head.submit(*words, options=options)
        assert done.returncode == 0, done.stdout + done.stderr
    assert ((tmp_path if uploaded else head.cwd) / "four/scores/report.html").is_file()

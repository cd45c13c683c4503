"""Real processes and nodes, killed for real."""

import json
import signal
import subprocess

import psutil
import pytest

import pt2pc_ray as pt
from pt2pc_ray.runs import checkpoints
from pt2pc_ray.store.location import Location
from tests.support.heads import Head, command, kill_family, titled, wait_until
from tests.support.here import TINY, train_here

pytestmark = pytest.mark.slow
STEPS = 120


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A head with no CPUs, as on KubeRay, and three nodes of one each."""
    with Head(tmp_path_factory.mktemp("cluster"), cpus=0) as head:
        for _ in range(3):
            head.add_node()
        (head.cwd / "tiny.json").write_text(
            json.dumps(TINY | {"steps": STEPS, "checkpoint_seconds": 0.5, "workers": 3})
        )
        finish(head.start("prepare", "synthetic", "--count", 40, "--out", "data"))
        yield head


def finish(process):
    output = process.communicate(timeout=600)[0]
    assert process.returncode == 0, output
    return output


def training(cluster, name):
    """A run that is past its first checkpoint, and not yet done."""
    process = cluster.start("train", "--data", "data", "--config", "tiny.json", "--out", name)
    wait_until(
        lambda: list((cluster.cwd / name).glob("checkpoints/*/checkpoint.json")) or process.poll() is not None,
        pause=0.02,
    )
    assert process.poll() is None, process.stdout.read()
    return process


def weights(cluster, name):
    checkpoint = checkpoints.latest(Location.of(cluster.cwd / name))
    assert checkpoint.progress.step == STEPS
    return checkpoint.weights_hash


def workers(node):
    return titled(psutil.Process(node.pid).children(recursive=True), "ray::RayTrainWorker")


@pytest.fixture(scope="module")
def unbroken(cluster):
    process = training(cluster, "unbroken")
    assert [len(workers(node)) for node in cluster.nodes[1:4]] == [1, 1, 1]
    finish(process)
    return weights(cluster, "unbroken")


def test_a_killed_worker(cluster, unbroken):
    process = training(cluster, "worker")
    workers(cluster.nodes[2])[0].kill()
    assert "Restarting from the last checkpoint" in finish(process)
    assert weights(cluster, "worker") == unbroken


def test_a_driver_killed_and_started_again_at_once(cluster, unbroken):
    process = training(cluster, "driver")
    process.kill()
    finish(cluster.start("train", "--data", "data", "--config", "tiny.json", "--out", "driver"))
    assert weights(cluster, "driver") == unbroken
    process.communicate()


def test_a_killed_scoring_actor(cluster, unbroken, scorers):
    options = [
        "unbroken",
        "--samples",
        1500,
        "--metrics",
        "fpd",
        "his",
        *(w for name, run in scorers.items() for w in (f"--{name}", run)),
    ]
    finish(cluster.start("evaluate", *options, "--actors", 2, "--out", "calm"))
    process = cluster.start("evaluate", *options, "--actors", 2, "--out", "rough")
    wait_until(lambda: list(cluster.cwd.glob("rough/pieces/*.npz")))
    wait_until(lambda: titled(cluster.processes(), "ray::ScoringActor.run"))[0].kill()
    assert "An actor was lost" in finish(process)
    calm, rough = (
        json.loads((cluster.cwd / name / "results.json").read_text())["runs"][0]["metrics"]
        for name in ("calm", "rough")
    )
    assert calm == rough


def test_storage_that_is_not_shared_is_refused_at_the_start(cluster, tmp_path):
    """/proc/self/cwd is another folder for the command than for the nodes."""
    words = command("train", "--data", cluster.cwd / "data", "--out", "/proc/self/cwd/private")
    done = subprocess.run(words, env=cluster.environment, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.returncode == 1 and "can't see /proc/self/cwd/private" in done.stderr


def test_a_removed_node(cluster, unbroken):
    process = training(cluster, "node")
    kill_family(cluster.nodes[3])
    cluster.add_node()
    assert "Restarting from the last checkpoint" in finish(process)
    assert weights(cluster, "node") == unbroken


def test_divergence_stops_every_rank(cluster):
    process = cluster.start(
        "train", "--data", "data", "--config", "tiny.json", "--warm-rate", 1e30, "--out", "diverged"
    )
    output = process.communicate(timeout=200)[0]
    assert process.returncode == 1 and "diverged" in output and "Traceback" not in output and "Restarting" not in output
    wait_until(lambda: not titled(cluster.processes(), "ray::RayTrainWorker"), 30)


def test_a_kill_during_a_checkpoint_write(chairs, tmp_path):
    settings = TINY | {"steps": 30, "checkpoint_seconds": 0}
    script = (
        "import os, sys; from pathlib import Path; from pt2pc_ray.data.dataset import Dataset; from "
        "tests.support.here import train_here\n"
        "real = Path.replace\n"
        "Path.replace = lambda self, to: os.kill(os.getpid(), 9) if '00000020/state' in str(to) else real(self, to)\n"
        f"train_here(Dataset(sys.argv[1]), sys.argv[2], **{settings!r})"
    )
    assert (
        subprocess.run([command()[0], "-c", script, str(chairs.folder), tmp_path / "killed"]).returncode
        == -signal.SIGKILL
    )
    assert pt.load(tmp_path / "killed").progress.step == 19
    resumed, whole = (pt.load(train_here(chairs, tmp_path / name, **settings)) for name in ("killed", "whole"))
    assert resumed.weights_hash == whole.weights_hash


def test_a_full_disk(chairs, tmp_path):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", tmp_path], capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root")
    try:

        def fill(report):
            if report.saved and report.record["step"] == 3:
                (tmp_path / "filler").write_bytes(bytes(psutil.disk_usage(str(tmp_path)).free - 50_000))

        with pytest.raises(pt.RunError, match="No space left"):
            train_here(chairs, tmp_path / "run", report=fill, steps=6, checkpoint_seconds=0, **TINY)
        (tmp_path / "filler").unlink()
        assert pt.load(tmp_path / "run").progress.step == 3
        assert pt.load(train_here(chairs, tmp_path / "run", steps=6, **TINY)).progress.step == 6
    finally:
        subprocess.run(["umount", "--lazy", tmp_path], check=True)

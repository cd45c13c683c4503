"""Data sets, runs and results on a real S3 server, on loopback."""

import shutil
import subprocess

import pytest
from pyarrow import fs

import pt2pc_ray as pt
from pt2pc_ray.cluster.session import session
from tests.support.heads import free_port, kill_family, listening, wait_until
from tests.support.here import TINY

pytestmark = pytest.mark.slow


@pytest.fixture
def s3(tmp_path, monkeypatch):
    if not shutil.which("weed"):
        pytest.skip("there is no S3 server: install SeaweedFS, and put `weed` on the PATH")
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "test")
    ports = {
        f"{part}.port{kind}": free_port() for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
    }
    options = [f"-{name}={port}" for name, port in ports.items()]
    known = subprocess.run(["weed", "server", "-h"], capture_output=True, text=True).stderr
    options += [
        option
        for option in ("-master.telemetry=false", "-s3.port.iceberg=0", "-s3.port.lance=0")
        if option.split("=")[0] in known
    ]
    with (tmp_path / "weed.log").open("w") as log:
        words = [
            "weed",
            "server",
            "-s3",
            "-ip=127.0.0.1",
            "-ip.bind=127.0.0.1",
            f"-dir={tmp_path}",
            "-master.volumeSizeLimitMB=64",
            "-volume.max=64",
        ]
        server = subprocess.Popen([*words, *options], stdout=log, stderr=log, cwd=tmp_path)
    try:
        wait_until(lambda: listening(ports["s3.port"]), 90)
        query = f"?endpoint_override=127.0.0.1:{ports['s3.port']}&scheme=http&region=us-east-1"
        fs.FileSystem.from_uri(f"s3://bucket{query}&allow_bucket_creation=true")[0].create_dir("bucket")
        yield lambda path: f"s3://bucket/{path}{query}"
    finally:
        kill_family(server)


def test_prepare_train_resume_evaluate_and_generate(s3, chairs, cli, tmp_path):
    with session():
        assert pt.prepare("synthetic", s3("my data"), count=60).manifest.content_hash == chairs.manifest.content_hash
        for steps in (6, 9):
            pt.train(s3("my data"), s3("run"), steps=steps, checkpoint_seconds=0, **TINY)
        assert pt.evaluate(s3("run"), out=s3("scores"), metrics="placement").runs[0].metrics["placement"] > 0
    assert pt.load(s3("run")).progress.step == 9
    cli("generate", s3("run"), "--out", s3("shapes"))
    assert "Placement" in cli("inspect", s3("scores"))
    assert (pt.load(s3("run")).folder.parent / "shapes").names() == [
        "shapes.json",
        "shapes.npz",
        "sheet.png",
        "trees.txt",
        "view.html",
    ]

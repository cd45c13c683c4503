"""What can be checked of the deployment files with no Kubernetes and no Docker engine."""

import re
import shlex

import pytest
import ray
import yaml

from pt2pc_ray.config.files import read_settings
from pt2pc_ray.config.presets import resolve
from tests.support.heads import ROOT


def manifest(name):
    return yaml.safe_load((ROOT / "infra" / f"{name}.yaml").read_text())


def test_the_cluster_has_tokens_gpus_and_one_shared_volume():
    spec, claim = manifest("raycluster")["spec"], manifest("storage")
    assert spec == manifest("rayjob")["spec"]["rayClusterSpec"]
    assert spec["authOptions"] == {"mode": "token"} and spec["rayVersion"] == ray.__version__
    pods = [group["template"]["spec"] for group in (spec["headGroupSpec"], *spec["workerGroupSpecs"])]
    assert {pod["volumes"][0]["persistentVolumeClaim"]["claimName"] for pod in pods} == {claim["metadata"]["name"]}
    assert {pod["containers"][0]["volumeMounts"][0]["mountPath"] for pod in pods} == {"/shared"}
    assert (
        claim["spec"]["accessModes"] == ["ReadWriteMany"]
        and "nvidia.com/gpu" in pods[1]["containers"][0]["resources"]["limits"]
    )


def test_the_jobs_command_parses_and_gets_as_far_as_its_data(cli, monkeypatch):
    monkeypatch.chdir(ROOT)
    _, script, *options = shlex.split(manifest("rayjob")["spec"]["entrypoint"])
    assert script == "jobs/train.py"
    with pytest.raises(SystemExit, match="/shared/data/chair is not a finished data set"):
        cli("train", *options)


def test_the_paper_config_is_the_paper_recipe():
    assert resolve(read_settings(ROOT / "infra/paper.yaml")) == resolve({"preset": "paper", "recipe": "paper"})


def test_the_image_copies_files_that_exist_and_are_not_ignored():
    copied = [
        path
        for line in re.findall("^COPY (.*)", (ROOT / "infra/Dockerfile").read_text(), re.M)
        for path in line.split()[:-1]
    ]
    assert len(copied) > 4 and all(
        (ROOT / path).exists() and f"!{path}\n" in (ROOT / ".dockerignore").read_text() for path in copied
    )

"""From a built wheel and from a git URL, each in a clean environment outside the checkout."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pytest

from tests.support.heads import ROOT

pytestmark = pytest.mark.slow
TUTORIAL = (ROOT / "docs" / "tutorial.md").read_text()


def install(folder, requirement):
    """Gives a function that runs a shell line as that user."""
    subprocess.run([sys.executable, "-m", "venv", folder / "env"], check=True)
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    environment["PATH"] = f"{folder / 'env/bin'}{os.pathsep}{environment['PATH']}"

    def shell(line, **options):
        done = subprocess.run(line, shell=True, cwd=folder, env=environment, capture_output=True, text=True, **options)
        assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"

    shell(shlex.join(["pip", "install", "-c", str(ROOT / "constraints.txt"), str(requirement)]))
    return shell


def test_the_tutorial_from_a_wheel_gives_four_legs_and_three_bars(tmp_path):
    source = tmp_path / "source"
    shutil.copytree(ROOT / "pt2pc_ray", source / "pt2pc_ray", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, source], check=True, capture_output=True
    )
    shell = install(tmp_path, next(tmp_path.glob("*.whl")))
    for block in re.findall(r"```sh\n(.*?)```", TUTORIAL, re.S):
        for line in block.splitlines():
            shell(line)
    shell("python -", input=re.search(r"```python\n(.*?)```", TUTORIAL, re.S)[1])

    centres = np.median(np.load(tmp_path / "out/chairs/shapes.npz")["parts"].mean(2), axis=0)
    seat, legs, bars = centres[0], centres[1:5], centres[5:]
    assert (legs[:, 1] < seat[1]).all() and len({tuple(signs) for signs in legs[:, [0, 2]] > seat[[0, 2]]}) == 4
    assert (bars[:, 1] > seat[1]).all() and np.diff(np.sort(bars[:, 0])).min() > 0.05


def test_the_demo_from_a_git_url(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    shell = install(tmp_path, f"git+{ROOT.as_uri()}")
    shell("pt2pc demo --minutes 0.1")
    shell(next(line for line in TUTORIAL.splitlines() if line.startswith("pt2pc generate")))
    assert np.load(tmp_path / "out/chairs/shapes.npz")["parts"].shape == (8, 8, 1000, 3)
    assert (tmp_path / "demo/report/report.html").is_file()

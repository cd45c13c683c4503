import os
from pathlib import Path

# Before anything imports Ray or pyarrow: no test may attach to someone's cluster or ask a metadata address.
os.environ.update(RAY_ADDRESS="local", AWS_EC2_METADATA_DISABLED="true")
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")]))

import pytest
from hypothesis import HealthCheck, settings

from tests.support.here import TINY, prepare_here, train_here
from tests.support.reference import reference

settings.register_profile(
    "quick", max_examples=40, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def chairs(tmp_path_factory):
    """Synthetic."""
    return prepare_here("synthetic", tmp_path_factory.mktemp("data") / "chairs", count=60)


@pytest.fixture(scope="session")
def real_chairs(tmp_path_factory):
    return prepare_here(reference("data/structurenet/chair_hier"), tmp_path_factory.mktemp("data") / "real")


@pytest.fixture(scope="session")
def run(chairs, tmp_path_factory):
    return train_here(chairs, tmp_path_factory.mktemp("runs") / "tiny", **TINY, steps=60)


@pytest.fixture(scope="session")
def scorers(chairs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("scorers")
    return {
        model: str(train_here(chairs, folder / model, model=model, steps=steps, batch_size=4))
        for model, steps in (("pointnet", 40), ("hierinsseg", 30))
    }


@pytest.fixture(scope="module")
def ray_here():
    """One private Ray for a file's tests."""
    from pt2pc_ray.cluster.session import session

    with session():
        yield


@pytest.fixture
def cli(capsys):
    """Runs a command in this process and gives its output. One that fails raises SystemExit with its message."""
    from pt2pc_ray.cli import main

    def call(*words):
        main([str(word) for word in words])
        return capsys.readouterr().out

    return call

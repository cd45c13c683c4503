"""What a run and a sweep say of themselves."""

from typing import Any, ClassVar, Literal

from pydantic import BaseModel

from pt2pc_ray.config.train import TrainConfig
from pt2pc_ray.data.manifest import DataFacts
from pt2pc_ray.errors import InputError
from pt2pc_ray.store.location import Location, Place
from pt2pc_ray.store.manifest import Manifest


class RunManifest(Manifest):
    FILE: ClassVar[str] = "run.json"
    KIND: ClassVar[str] = "a run"

    config: TrainConfig
    started_from: str | None = None
    """The run whose weights this one began with."""
    imported_from: str | None = None
    """The released checkpoint that this run holds."""
    data: DataFacts


class Trial(BaseModel):
    folder: str
    settings: dict[str, Any]
    status: Literal["waiting", "finished", "stopped", "diverged", "failed"] = "waiting"
    message: str | None = None
    score: float | None = None
    noise: float | None = None  # the score's standard error
    tied: bool = False  # with the best
    steps: int | None = None
    curve: list[tuple[float, float]] = []  # training seconds, score


class SweepManifest(Manifest):
    FILE: ClassVar[str] = "sweep.json"
    KIND: ClassVar[str] = "a sweep"

    request: dict[str, Any]
    """Everything that decides the outcome; a resumed sweep must ask for the same."""
    references: list[Trial] = []
    """The shared warm starts, scored alone."""
    trials: list[Trial] = []
    """Best first, once the sweep has ended."""
    best: str | None = None


def run_folder(place: Place) -> Location:
    """A run's folder; for a sweep, that of its best trial."""
    folder = Location.of(place)
    if not SweepManifest.found_in(folder):
        return folder
    if not (best := SweepManifest.read(folder).best):
        raise InputError(f"The sweep {folder} has no best trial yet. Run the same `pt2pc sweep` again to finish it.")
    return folder / best

"""The one training loop, as each worker runs it."""

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from pt2pc_ray.data.shape import Shape
from pt2pc_ray.errors import Diverged, RunError
from pt2pc_ray.models.base import Generator
from pt2pc_ray.runs import checkpoints
from pt2pc_ray.runs.checkpoints import STATE, WEIGHTS
from pt2pc_ray.runs.figures import progress_sheet
from pt2pc_ray.runs.history import History, Record
from pt2pc_ray.runs.manifest import RunManifest
from pt2pc_ray.store.location import Location
from pt2pc_ray.training.learner import Learner
from pt2pc_ray.training.objective import Objective
from pt2pc_ray.training.planning import Validator
from pt2pc_ray.training.team import Team


@dataclass(frozen=True)
class Job:
    folder: Location
    manifest: RunManifest
    kind: type[Objective]
    validator: Validator | None = None


@dataclass(frozen=True)
class Report:
    used: float  # share of the budget
    record: Record
    saved: bool = False
    warning: str | None = None


def train_shard(job: Job, shard: Iterable[Shape], team: Team, report: Callable[[Report], None]) -> None:
    """Continue the run to its budget. The first worker does all writing, and calls `report` before it writes."""
    config = job.manifest.config
    learner = Learner(job.kind, config, job.manifest.data, team)
    if checkpoint := checkpoints.latest(job.folder, (WEIGHTS, STATE)):
        learner.restore(checkpoint.tensors(WEIGHTS), checkpoint.tensors(STATE), checkpoint.progress)
    elif job.manifest.started_from and (
        parent := checkpoints.latest(Location.of(job.manifest.started_from), (WEIGHTS, STATE))
    ):
        learner.start_from(parent.tensors(WEIGHTS), parent.tensors(STATE))
    learner.hold(shard)
    progress = learner.progress
    writer = _Writer(job, learner, report) if team.rank == 0 else None
    logged_at = saved_at = progress.seconds
    clock = time.monotonic()

    while (before := progress.used(config)) < 1:
        learner.step()
        # One worker's clock decides for all, so that they stop, log and save at the same step.
        now = time.monotonic()
        progress.seconds, clock = progress.seconds + team.leaders(now - clock), now
        used = min(progress.used(config), 1)
        validate = int(used * config.validations) > int(before * config.validations)
        save = validate or used == 1 or progress.seconds - saved_at >= config.checkpoint_seconds
        if save or progress.seconds - logged_at >= min(max(2, progress.seconds / 500), 30):
            means, logged_at = _finite_means(learner, job.folder, check_weights=save), progress.seconds
            saved_at = progress.seconds if save else saved_at
            if writer:
                writer.log(means, save, validate)
            if validate:
                clock = time.monotonic()  # scoring isn't training


def _finite_means(learner: Learner, folder: Location, check_weights: bool) -> dict[str, float]:
    means = learner.take_means()
    broken = [name for name, value in means.items() if not math.isfinite(value)]
    if check_weights and not broken:
        unsound = not all(tensor.isfinite().all() for tensor in learner.state().values())
        broken = ["a weight"] if learner.team.total([float(unsound)])[0] else []
    if broken:
        raise Diverged(
            f"Training diverged: {broken[0]} is not finite by step {learner.progress.step}. "
            f"Checkpoints in {folder} are from before that. Try a lower rate."
        )
    return means


class _Writer:
    def __init__(self, job: Job, learner: Learner, report: Callable[[Report], None]) -> None:
        self.job, self.learner, self.report = job, learner, report
        self.history, self.last_saved = History(job.folder, learner.progress.step), learner.progress.step

    def log(self, means: dict[str, float], save: bool, validate: bool) -> None:
        progress, warning = self.learner.progress, None
        record, used = (
            {"step": progress.step, "seconds": progress.seconds, **means},
            progress.used(self.job.manifest.config),
        )
        if validate and self.job.validator:
            try:
                with self.learner.sampling() as network:
                    record |= {f"val/{name}": value for name, value in self.job.validator(network).items()}
            except Exception as error:  # a score is a convenience, and hours of training are not
                warning = f"Validation failed at step {progress.step}, and training goes on: {error}"
        self.history.records.append(record)
        self.report(Report(used, record, warning=warning))
        if save:
            self._save()
            self.report(Report(used, record, saved=True))

    def _save(self) -> None:
        learner, folder = self.learner, self.job.folder
        try:
            self.history.save()
            checkpoints.save(folder, learner.progress, learner.published.state_dict(), learner.state(), self.last_saved)
            self.last_saved = learner.progress.step
            with learner.sampling() as network:
                if isinstance(network, Generator):
                    (folder / "samples" / f"{self.last_saved:08d}.png").write(progress_sheet(network, learner.facts))
        except OSError as error:
            raise RunError(
                f"Can't write to {folder}: {error}. Once that is fixed, the same command resumes from step "
                f"{self.last_saved}."
            ) from None

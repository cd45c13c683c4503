"""Checkpoints: weights for sampling, state for resuming, and a manifest that is written last."""

import logging
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from pydantic import BaseModel

from pt2pc_ray.config.train import TrainConfig
from pt2pc_ray.errors import InputError
from pt2pc_ray.store.location import Location
from pt2pc_ray.store.manifest import Manifest, digest

if TYPE_CHECKING:
    from torch import Tensor

Tensors = dict[str, "Tensor"]
WEIGHTS, STATE = "weights.safetensors", "state.safetensors"
log = logging.getLogger(__name__)


class Progress(BaseModel):
    step: int = 0
    seconds: float = 0.0  # of training, without downtime
    warm_end: int | None = None  # the step at which the warm start ended, once it has

    def used(self, config: TrainConfig) -> float:
        """The share of the budget that is spent."""
        return self.seconds / (60 * config.minutes) if config.minutes else self.step / (config.steps or 1)


class CheckpointManifest(Manifest):
    FILE: ClassVar[str] = "checkpoint.json"
    KIND: ClassVar[str] = "a checkpoint"

    progress: Progress
    hashes: dict[str, str]


@dataclass(frozen=True)
class Checkpoint:
    progress: Progress
    weights_hash: str
    files: dict[str, bytes]

    def tensors(self, file: str) -> Tensors:
        from safetensors.torch import load

        return load(self.files[file])


def under(prefix: str, tensors: Tensors) -> Tensors:
    return {key.removeprefix(f"{prefix}."): value for key, value in tensors.items() if key.startswith(f"{prefix}.")}


def _newest_first(run: Location) -> list[Location]:
    names = [name for name in (run / "checkpoints").names() if name.isdecimal()]
    return [run / "checkpoints" / name for name in sorted(names, key=int, reverse=True)]


def latest(run: Location, files: tuple[str, ...] = (WEIGHTS,)) -> Checkpoint | None:
    """The newest checkpoint whose `files` match their hashes. None if the run has never finished one."""
    damaged = []
    for folder in filter(CheckpointManifest.found_in, _newest_first(run)):
        try:
            manifest = CheckpointManifest.read(folder)
            content = {name: (folder / name).read() for name in files}
            if all(digest(data) == manifest.hashes[name] for name, data in content.items()):
                return Checkpoint(manifest.progress, manifest.hashes[WEIGHTS], content)
        except (InputError, FileNotFoundError):
            pass
        damaged.append(folder)
        log.warning(f"{folder} is damaged; trying the checkpoint before it.")
    if damaged:
        raise InputError(f"Every checkpoint of {run} is damaged. Remove {run / 'checkpoints'} to train from the start.")
    return None


def save(run: Location, progress: Progress, weights: Tensors, state: Tensors, keep: int | None = None) -> None:
    """Write a checkpoint, and only then remove the others, but for the one at step `keep`."""
    from safetensors.torch import save as serialise

    folder, hashes = run / "checkpoints" / f"{progress.step:08d}", {}
    (folder / CheckpointManifest.FILE).remove()
    for name, tensors in ((WEIGHTS, weights), (STATE, state)):
        data = serialise({key: value.detach().cpu().contiguous().clone() for key, value in tensors.items()})
        (folder / name).write(data)
        hashes[name] = digest(data)
    CheckpointManifest(progress=progress, hashes=hashes).write(folder)
    for other in _newest_first(run):
        if int(other.name) not in (progress.step, keep):
            (other / CheckpointManifest.FILE).remove()
            other.remove()

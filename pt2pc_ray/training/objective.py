"""What the loop needs of anything that it trains."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor, nn

from pt2pc_ray.config.train import TrainConfig
from pt2pc_ray.data.manifest import DataFacts
from pt2pc_ray.data.shape import PART_POINTS, Shape
from pt2pc_ray.models.base import Network
from pt2pc_ray.runs.checkpoints import Progress
from pt2pc_ray.training.batch import Batch

Losses = dict[str, Tensor]  # "loss" is minimised; every entry is logged


@dataclass(frozen=True)
class Update:
    """One kind of optimiser step: Adam on `modules`, for a loss that is a mean over the batch's shapes."""

    modules: Sequence[nn.Module]
    losses: Callable[[Batch], Losses]
    betas: tuple[float, float] = (0.9, 0.999)


class Objective(nn.Module):
    """Subclass it, name a `network_type`, and write `losses`; or `updates` and `schedule` for several.

    Draw randomness from torch's global generator, which the loop seeds from (seed, step, rank).
    """

    network_type: ClassVar[type[Network]]
    least_batch: ClassVar[int] = 1  # shapes a worker; batch norm needs 2

    def __init__(self, config: TrainConfig, facts: DataFacts) -> None:
        super().__init__()
        self.config, self.facts = config, facts
        self.network = self.network_type(config.network, facts)  # what the run publishes

    @classmethod
    def part_points(cls, config: TrainConfig) -> int:
        """How many points of each part workers hold; 0 for none."""
        return PART_POINTS

    def prepare(self, shape: Shape) -> Shape:
        """Work that is done once a shape, when a worker loads its shard."""
        return shape

    def losses(self, batch: Batch) -> Losses:
        raise NotImplementedError

    def updates(self) -> dict[str, Update]:
        return {"train": Update([self.network], self.losses)}

    def schedule(self, progress: Progress) -> dict[str, float]:
        """The updates of this step, in order, with their rates. It must be the same on every worker."""
        return {"train": self.config.rate * cosine(progress.step, progress.used(self.config))}


def cosine(step: int, share: float) -> float:
    """A rate's factor: up over 20 steps, then down to 2% as `share` goes from 0 to 1."""
    return min(1, (step + 1) / 20) * (0.51 + 0.49 * math.cos(math.pi * min(share, 1)))


def uniform(*shape: int, like: Tensor) -> Tensor:
    return torch.rand(shape, device=like.device, dtype=like.dtype)

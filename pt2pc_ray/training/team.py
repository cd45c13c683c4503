"""The workers of one run, as one of them sees them."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import distributed


@dataclass(frozen=True)
class Team:
    rank: int = 0
    size: int = 1
    device: torch.device = torch.device("cpu")  # noqa: RUF009
    host_group: Any = None  # gloo, so that agreeing on something never makes the host wait for a GPU

    @staticmethod
    def joined(device: torch.device) -> "Team":
        """From the process group that is already set up, if there is one."""
        if not distributed.is_initialized() or distributed.get_world_size() == 1:
            return Team(device=device)
        return Team(
            distributed.get_rank(),
            distributed.get_world_size(),
            device,
            distributed.new_group(backend="gloo"),
        )

    def total(self, values: list[float]) -> list[float]:
        """Sums over all workers, the same on each."""
        if self.size == 1:
            return values
        summed = torch.tensor(values, dtype=torch.float64)
        distributed.all_reduce(summed, group=self.host_group)
        return summed.tolist()

    def leaders(self, value: float) -> float:
        """The first worker's value, on every worker."""
        return self.total([value if self.rank == 0 else 0.0])[0]

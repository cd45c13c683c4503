import uuid
from dataclasses import dataclass
from pathlib import Path

import torch

from pt2pc_ray.data.dataset import Dataset


@dataclass(frozen=True)
class Context:
    dataset: Dataset
    scratch: Path
    device: torch.device
    repeats: int
    weights: str | None

    def fresh(self):
        return self.scratch / uuid.uuid4().hex

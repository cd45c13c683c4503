"""What the rest of the package needs of a network."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from pt2pc_ray.data.manifest import DataFacts
from pt2pc_ray.trees.tree import PartTree


class Network(nn.Module):
    """Built from a run's `network` settings and the facts of its data, with no data at hand."""

    def __init__(self, sizes: Mapping[str, Any], facts: DataFacts) -> None:
        super().__init__()

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device


class Generator(Network):
    """A network that makes shapes."""

    conditional: ClassVar[bool] = True  # it reads a tree
    makes_parts: ClassVar[bool] = False
    noise_width: int
    noise_scale: float = 1.0

    def sample(self, trees: Sequence[PartTree], z: Tensor) -> Tensor:
        """Parts [all leaves, points, 3] if it makes parts, else clouds [len(z), points, 3].

        There is a tree for each row of `z`, or none if it isn't conditional.
        """
        raise NotImplementedError

    def noise(self, n: int) -> Tensor:
        return torch.randn(n, self.noise_width, device=self.device) * self.noise_scale

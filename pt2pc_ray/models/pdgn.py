"""PDGN (Hui et al. 2020): a generator that doubles its points four times, and a discriminator a resolution."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pt2pc_ray.config.sizes import PdgnSizes
from pt2pc_ray.data.manifest import DataFacts
from pt2pc_ray.models.base import Generator
from pt2pc_ray.models.layers import Norm, Unit, mlp, units
from pt2pc_ray.ops.neighbours import k_nearest
from pt2pc_ray.trees.tree import PartTree


def normalised(points: Tensor) -> tuple[Tensor, Tensor]:
    """Each shape centred and divided by its coordinates' deviation; and that centre and scale [batch, 4]."""
    centre = points.mean(1, keepdim=True)
    scale = (points - centre).std((1, 2), keepdim=True).clamp(min=1e-9)
    return (points - centre) / scale, torch.cat([centre, scale], 2)[:, 0]


class EdgeConv(nn.Conv2d):
    """A convolution along the neighbour axis of the edges [x_i; x_j - x_i], without building them.

    It is linear in the points, so each is projected once and the results are gathered. The leading
    channels of x (`shared`) are the same for all points, and drop out of the differences.
    """

    def __init__(self, channels: int, outputs: int, width: int, extra: int = 0) -> None:
        super().__init__(2 * channels, outputs, (1, width + extra))
        self.width = width

    def edges(self, shared: Tensor, own: Tensor, neighbours: Tensor) -> Tensor:
        """[batch, points, k - width + 1, outputs]"""
        batch, n, channels = own.shape
        for_centre, for_difference = self.weight[:, :, 0, : self.width].chunk(2, 1)
        centre_shared, centre_own = for_centre.sum(-1).split([shared.shape[1], channels], 1)
        for_neighbour = for_difference[:, shared.shape[1] :]  # [outputs, channels, width]
        centre = F.linear(own, centre_own - for_neighbour.sum(-1)) + F.linear(shared, centre_shared, self.bias)[:, None]
        table = F.linear(own, for_neighbour.permute(2, 0, 1).flatten(0, 1)).view(-1, self.out_channels)
        windows = (neighbours + n * torch.arange(batch, device=own.device)[:, None, None]).unfold(2, self.width, 1)
        rows = (windows * self.width + torch.arange(self.width, device=own.device)).flatten(0, 2)
        return F.embedding_bag(rows, table, mode="sum").view(batch, n, -1, self.out_channels) + centre[:, :, None]


class Bilateral(nn.Module):
    """Weights over neighbours, from their differences in feature and in position."""

    def __init__(self, channels: int, hidden: tuple[int, int]) -> None:
        super().__init__()
        self.feature, self.feature_norm = EdgeConv(channels, hidden[0], 1), Norm(hidden[0])
        self.position, self.position_norm = EdgeConv(3, hidden[0], 1), Norm(hidden[0])
        self.joint = units(*hidden, 2 * channels)

    def forward(self, shared: Tensor, own: Tensor, points: Tensor, neighbours: Tensor) -> Tensor:
        feature = self.feature_norm(self.feature.edges(shared, own, neighbours))
        position = self.position_norm(self.position.edges(shared[:, :0], points, neighbours))
        return self.joint(feature * position).softmax(2)


class Block(nn.Module):
    def __init__(self, channels: int, sizes: PdgnSizes, first: bool, last: bool) -> None:
        super().__init__()
        self.k = sizes.k
        self.overall = units(channels, channels, channels)
        self.widen = None if last else Unit(channels, sizes.global_width)
        self.interpolate, self.interpolate_norm = (
            EdgeConv(channels, 4 * channels, self.k // 2 + 1),
            Norm(4 * channels),
        )
        self.bilateral = None if first else Bilateral(channels, sizes.bilateral)
        self.merge, self.merge_norm = (
            EdgeConv(channels, 2 * channels, self.k, extra=self.k),
            Norm(2 * channels, 0),
        )
        self.out_norm = Norm(channels)
        self.coordinates = mlp((channels if last else sizes.global_width) + channels, *sizes.coordinate_head, 3)

    def forward(self, shared: Tensor, own: Tensor, points: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
        """From the features [shared; own] of n points to u, and the features y and coordinates of 2n."""
        batch, n, _ = own.shape
        u = self.overall(torch.cat([shared, own.max(1).values], 1))
        neighbours = k_nearest(own, own, self.k, skip_self=True)
        v = self.interpolate_norm(self.interpolate.edges(shared, own, neighbours))
        r = v.view(batch, n, self.k // 2, -1, 2).permute(0, 1, 4, 2, 3).reshape(batch, n, self.k, -1)
        if self.bilateral:
            r = r * self.bilateral(shared, own, points, neighbours)
        interpolated = F.linear(r.flatten(2), self.merge.weight[:, :, 0, self.k :].mT.flatten(1))
        o = self.merge_norm(self.merge.edges(shared, own, neighbours)[:, :, 0] + interpolated)
        y = self.out_norm(o.view(batch, n, -1, 2).permute(0, 3, 1, 2).reshape(batch, 2 * n, -1))
        g, first = self.widen(u) if self.widen else u, self.coordinates[0]
        assert isinstance(first, nn.Linear)
        for_g, for_y = first.weight.split([g.shape[1], y.shape[2]], 1)
        return u, y, self.coordinates[1:](F.linear(y, for_y) + F.linear(g, for_g, first.bias)[:, None])


class PdgnGenerator(Generator):
    conditional = False
    frame: Tensor

    def __init__(self, sizes: Mapping[str, Any], facts: DataFacts) -> None:
        super().__init__(sizes, facts)
        self.sizes = s = PdgnSizes(**sizes)
        self.noise_width, self.noise_scale = s.noise_width, s.noise_scale
        self.resolutions = [s.seed_points << n for n in range(1, 5)]
        self.seed = Unit(s.noise_width, s.channels * s.seed_points)
        self.blocks = nn.ModuleList(Block(s.channels << n, s, n == 0, n == 3) for n in range(4))
        self.register_buffer("frame", torch.zeros(4))  # the real shapes' mean centre and scale; 0 if unknown

    def forward(self, z: Tensor) -> list[tuple[Tensor, Tensor]]:
        """Raw coordinates and features at each resolution."""
        own = self.seed(z).view(len(z), self.sizes.channels, -1).mT
        shared, points, levels = z[:, :0], None, []
        for block in self.blocks:
            shared, own, points = block(shared, own, points)
            levels.append((points, own))
        return levels

    def in_frame(self, points: Tensor) -> Tensor:
        """Batch norm blinds the discriminators to position and size, so each shape is given the real ones'."""
        return (normalised(points)[0] * self.frame[3] + self.frame[:3]).where(self.frame[3] > 0, points)

    def sample(self, trees: Sequence[PartTree], z: Tensor, level: int = -1) -> Tensor:
        """A shape at a time: products round differently in a batch, and that can change a point's neighbours."""
        return torch.cat([self.in_frame(self(one)[level][0]) for one in z.split(1)])


class Discriminator(nn.Module):
    def __init__(self, encoder: Sequence[int], head: Sequence[int]) -> None:
        super().__init__()
        self.encoder, self.head = units(3, *encoder), mlp(encoder[-1], *head, 1)

    def forward(self, points: Tensor) -> Tensor:
        return self.head(self.encoder(points).max(1).values)[:, 0]

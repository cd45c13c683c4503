"""HierInsSeg: hierarchical instance segmentation on a PointNet++ backbone."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from pt2pc_ray.config.sizes import HierInsSegSizes
from pt2pc_ray.data.manifest import DataFacts
from pt2pc_ray.models.base import Network
from pt2pc_ray.models.layers import units
from pt2pc_ray.models.slots import Slots
from pt2pc_ray.ops.farthest import farthest_batched
from pt2pc_ray.ops.neighbours import k_nearest, nearest, take, within_radius
from pt2pc_ray.trees.tree import PartTree


@dataclass(frozen=True)
class Segmentation:
    tree: PartTree
    labels: np.ndarray  # [points], each point's leaf


def _interpolate(fine: Tensor, coarse: Tensor, features: Tensor) -> Tensor:
    """Features at `fine`, from the three nearest of `coarse`, by inverse squared distance."""
    index = k_nearest(fine, coarse, 3)
    weight = (fine[:, :, None] - take(coarse, index)).square().sum(-1).add(1e-8).reciprocal()
    mixing = weight.new_zeros(*fine.shape[:2], coarse.shape[1]).scatter_(
        2, index, weight / weight.sum(-1, keepdim=True)
    )
    return mixing @ features


class HierInsSeg(Network):
    parent_in_level: Tensor

    def __init__(self, sizes: Mapping[str, Any], facts: DataFacts) -> None:
        super().__init__(sizes, facts)
        self.vocabulary = facts.vocabulary
        self.sizes, self.slots = (s := HierInsSegSizes(**sizes)), Slots(facts.trees)
        down, up = [0, *(widths[-1] for widths in s.abstraction)], [widths[-1] for widths in s.propagation]
        self.abstraction = nn.ModuleList(units(3 + a, *widths, slope=0) for a, widths in zip(down, s.abstraction))
        joined = (down[3] + down[2], up[0] + down[1], up[1] + 3)
        self.propagation = nn.ModuleList(units(a, *widths, slope=0) for a, widths in zip(joined, s.propagation))
        self.mask_head = units(up[2], *s.mask_head, slope=0)
        self.mask_out = nn.Linear((up[2], *s.mask_head)[-1], len(self.slots) - 1)
        self.confidence = units(down[3], *s.confidence_head, slope=0)
        self.confidence.append(nn.Linear(s.confidence_head[-1], len(self.slots)))
        sizes_above = np.repeat(np.cumsum([0, *self.slots.level_sizes[:-2]]), self.slots.level_sizes[1:])
        self.register_buffer("parent_in_level", torch.tensor(self.slots.parent[1:] - sizes_above), persistent=False)

    def forward(self, cloud: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The points read [batch, n], their masks [batch, slots, n], and confidences [batch, slots]."""
        read = farthest_batched(cloud, self.sizes.points)
        xyz = [take(cloud, read)]
        features = [xyz[0][..., :0]]
        for layer, count, radius in zip(self.abstraction, self.sizes.centres, self.sizes.radii):
            centres = xyz[-1][:, :count]  # a prefix of farthest points is their own farthest points
            group = within_radius(centres, xyz[-1], radius, min(self.sizes.neighbours, xyz[-1].shape[1]))
            grouped = [
                take(xyz[-1], group) - centres[:, :, None],
                *([take(features[-1], group)] if len(xyz) > 1 else []),
            ]
            features.append(layer(torch.cat(grouped, -1)).max(2).values)
            xyz.append(centres)
        overall = self.abstraction[2](torch.cat([xyz[2], features[2]], -1)).max(1).values
        x = self.propagation[0](torch.cat([overall[:, None].expand(-1, xyz[2].shape[1], -1), features[2]], -1))
        x = self.propagation[1](torch.cat([_interpolate(xyz[1], xyz[2], x), features[1]], -1))
        x = self.propagation[2](torch.cat([_interpolate(xyz[0], xyz[1], x), xyz[0]], -1))
        return read, self._masks(self.mask_head(x)), self.confidence(overall).sigmoid()

    def _masks(self, x: Tensor) -> Tensor:
        """Eq. 16: a softmax over each slot's children, times that slot's mask."""
        rows, sizes = x.flatten(0, 1).T, self.slots.level_sizes[1:]
        masks = [rows.new_ones(1, rows.shape[1])]
        layers = zip(
            self.mask_out.weight.split(sizes),
            self.mask_out.bias.split(sizes),
            self.parent_in_level.split(sizes),
        )
        for weight, bias, parent in layers:
            odds = torch.addmm(bias[:, None], weight, rows).clamp(-20, 20).exp()
            total = torch.full_like(masks[-1], 1e-12).index_add_(0, parent, odds)
            masks.append(odds * (masks[-1] / total).index_select(0, parent))
        return torch.cat(masks).view(-1, *x.shape[:2]).transpose(0, 1)

    @torch.no_grad()
    def segment(self, clouds: Tensor) -> list[Segmentation]:
        """A slot exists if over 5 of the points read are mostly its own, and it is confident, and its parent exists."""
        read, masks, confidence = self(clouds)
        exists = ((masks > 0.5).sum(-1) > 5) & (confidence > 0.2)
        source = nearest(clouds, take(clouds, read))
        roots = [slots[0] for slots in self.slots.children[0].values()]
        found = []
        for mask, flags, origin in zip(masks, exists.cpu().numpy(), source):
            tree, leaves = self.slots.tree(roots[int(mask[roots].sum(-1).argmax())], flags)
            found.append(Segmentation(tree, mask[leaves].argmax(0)[origin].cpu().numpy()))
        return found

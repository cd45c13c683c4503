"""PT2PC's generator and critics (Mo et al. 2020), on flat batches."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from pt2pc_ray.config.sizes import TreeGanSizes
from pt2pc_ray.data.manifest import DataFacts
from pt2pc_ray.data.shape import PART_POINTS
from pt2pc_ray.data.surfaces import CUBE, sample_surface
from pt2pc_ray.models.base import Generator
from pt2pc_ray.models.layers import PointEncoder, lrelu, mlp
from pt2pc_ray.models.tree_layers import ChildPool, TreeBatch, TreeEncoder
from pt2pc_ray.ops.backend import to_device
from pt2pc_ray.ops.cube import CubeWeights, decode_cube
from pt2pc_ray.ops.farthest import farthest_ragged
from pt2pc_ray.trees.labels import Vocabulary
from pt2pc_ray.trees.tree import PartTree


def cube_points(n: int, seed: int) -> Tensor:
    return torch.from_numpy(sample_surface(CUBE, n, np.random.default_rng(seed))).float()


def whole_index(parts: Tensor, leaf_offsets: np.ndarray, n: int) -> Tensor:
    """[shapes, n] rows of `parts.view(-1, 3)`: farthest points of each shape's union of parts."""
    offsets = leaf_offsets * parts.shape[1]
    return farthest_ragged(parts.reshape(-1, 3), offsets, n) + to_device(offsets[:-1, None], parts.device)


def take_points(parts: Tensor, index: Tensor) -> Tensor:
    return parts.reshape(-1, 3).index_select(0, index.flatten()).view(*index.shape, 3)


class TreeGenerator(Generator):
    """What PT2PC and B-Whole share: a tree encoder, and noise of which the leading part is live."""

    def __init__(self, sizes: Mapping[str, Any], facts: DataFacts) -> None:
        super().__init__(sizes, facts)
        self.sizes, self.vocabulary = TreeGanSizes(**sizes), facts.vocabulary
        self.noise_width = self.sizes.feature_width
        self.live_noise = min(self.sizes.live_noise, self.noise_width)
        self.encoder = TreeEncoder(self.vocabulary, self.sizes.tree_width, self.sizes.feature_width)

    def live(self, z: Tensor) -> Tensor:
        return nn.functional.pad(z[:, : self.live_noise], (0, self.noise_width - self.live_noise))

    def sample(self, trees: Sequence[PartTree], z: Tensor) -> Tensor:
        return self(TreeBatch(trees, self.vocabulary, z), z)


class PartGenerator(TreeGenerator):
    makes_parts = True
    cube: Tensor

    def __init__(self, sizes: Mapping[str, Any], facts: DataFacts) -> None:
        super().__init__(sizes, facts)
        width, hidden = self.sizes.feature_width, self.sizes.decoder_width
        codes = self.vocabulary.width + self.sizes.tree_width + self.vocabulary.max_children
        self.node_decoder = mlp(width + codes, width, width)
        self.part1, self.part2, self.part3 = (
            nn.Linear(width + 3, hidden),
            nn.Linear(hidden, hidden),
            nn.Linear(hidden, 3),
        )
        self.register_buffer("cube", cube_points(PART_POINTS, int(torch.randint(2**31, ()))))

    def leaf_features(self, trees: TreeBatch, z: Tensor) -> Tensor:
        """f = lrelu(mlp([f_parent; s; t; d])), with z above the root."""
        instances = trees.codes[:, self.vocabulary.width :]
        inputs = torch.cat([trees.labels, self.encoder(trees), instances], 1)
        features = trees.top_down(self.live(z), lambda f, own: lrelu(self.node_decoder(torch.cat([f, own], 1))), inputs)
        return features.index_select(0, trees.leaf_node)

    def decode(self, features: Tensor, points: Tensor) -> Tensor:
        """[leaves, points, 3]"""
        for_leaf, for_point = self.part1.weight.split([self.noise_width, 3], 1)
        leaves = nn.functional.linear(features, for_leaf, self.part1.bias)
        weights = CubeWeights(for_point, self.part2.weight, self.part2.bias, self.part3.weight, self.part3.bias)
        return decode_cube(leaves, points, weights)

    def forward(self, trees: TreeBatch, z: Tensor, points: Tensor | None = None) -> Tensor:
        return self.decode(self.leaf_features(trees, z), self.cube if points is None else points)


class Critic(nn.Module):
    """A score a shape, from its tree, its parts [leaves, points, 3] and its whole cloud [shapes, points, 3]."""

    reads_whole = True

    def __init__(self, sizes: TreeGanSizes, vocabulary: Vocabulary) -> None:
        super().__init__()

    def forward(self, trees: TreeBatch, parts: Tensor, whole: Tensor) -> Tensor:
        raise NotImplementedError


class StructCritic(Critic):
    reads_whole = False

    def __init__(self, sizes: TreeGanSizes, vocabulary: Vocabulary) -> None:
        super().__init__(sizes, vocabulary)
        self.part_encoder = PointEncoder(sizes.part_encoder, sizes.critic_width)
        self.pool = ChildPool(sizes.critic_width, vocabulary.width, sizes.critic_width)
        self.struct_score = nn.Linear(sizes.critic_width, 1)

    def struct(self, trees: TreeBatch, parts: Tensor) -> Tensor:
        return self.struct_score(self.pool(trees, trees.labels, self.part_encoder(parts))[: len(trees)])[:, 0]

    def forward(self, trees: TreeBatch, parts: Tensor, whole: Tensor) -> Tensor:
        return self.struct(trees, parts)


class FullCritic(StructCritic):
    reads_whole = True

    def __init__(self, sizes: TreeGanSizes, vocabulary: Vocabulary) -> None:
        super().__init__(sizes, vocabulary)
        self.whole_encoder = PointEncoder(sizes.whole_encoder, sizes.critic_width)
        self.whole_score = nn.Linear(sizes.critic_width, 1)

    def whole(self, points: Tensor) -> Tensor:
        return self.whole_score(self.whole_encoder(points))[:, 0]

    def forward(self, trees: TreeBatch, parts: Tensor, whole: Tensor) -> Tensor:
        return self.struct(trees, parts) + self.whole(whole)

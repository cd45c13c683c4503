"""The paper's vanilla conditional GANs: B-Whole's generator, and the critic that it shares with B-Part."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from pt2pc_ray.config.sizes import TreeGanSizes
from pt2pc_ray.data.manifest import DataFacts
from pt2pc_ray.data.shape import SHAPE_POINTS
from pt2pc_ray.models.layers import PointEncoder, mlp
from pt2pc_ray.models.pt2pc import Critic, TreeGenerator
from pt2pc_ray.models.tree_layers import TreeBatch, TreeEncoder
from pt2pc_ray.trees.labels import Vocabulary


class WholeGenerator(TreeGenerator):
    def __init__(self, sizes: Mapping[str, Any], facts: DataFacts) -> None:
        super().__init__(sizes, facts)
        self.decoder = mlp(self.noise_width + self.sizes.tree_width, *self.sizes.whole_decoder, SHAPE_POINTS * 3)

    def forward(self, trees: TreeBatch, z: Tensor) -> Tensor:
        return self.decoder(torch.cat([self.live(z), self.encoder(trees)[: len(trees)]], 1)).view(len(z), -1, 3)


class ConditionedCritic(Critic):
    def __init__(self, sizes: TreeGanSizes, vocabulary: Vocabulary) -> None:
        super().__init__(sizes, vocabulary)
        self.whole_encoder = PointEncoder(sizes.whole_encoder, sizes.critic_width)
        self.encoder = TreeEncoder(vocabulary, sizes.tree_width, sizes.critic_width)
        # Without the hidden layer, the tree's term would cancel between real and fake.
        self.score = mlp(sizes.critic_width + sizes.tree_width, sizes.critic_width, 1)

    def forward(self, trees: TreeBatch, parts: Tensor, whole: Tensor) -> Tensor:
        return self.score(torch.cat([self.whole_encoder(whole), self.encoder(trees)[: len(trees)]], 1))[:, 0]

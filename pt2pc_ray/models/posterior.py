"""The warm start's encoder: from a real shape's parts to a Gaussian over the generator's noise."""

import torch
from torch import Tensor, nn

from pt2pc_ray.models.layers import lrelu, mlp
from pt2pc_ray.models.tree_layers import TreeBatch
from pt2pc_ray.trees.labels import Vocabulary


class Posterior(nn.Module):
    def __init__(self, vocabulary: Vocabulary, width: int, live_noise: int) -> None:
        super().__init__()
        self.leaf = mlp(12 + vocabulary.width + vocabulary.max_children, width, width)
        self.shape = mlp(2 * width, width, 2 * live_noise)

    def forward(self, trees: TreeBatch, parts: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and log deviation [shapes, live noise], from each part's centre and covariance."""
        centre = parts.mean(1)
        offsets = parts - centre[:, None]
        covariance = offsets.mT @ offsets / parts.shape[1]
        deviation = covariance.diagonal(dim1=1, dim2=2).add(1e-6).sqrt()
        skew = torch.stack([covariance[:, 0, 1], covariance[:, 1, 2], covariance[:, 0, 2]], 1)
        skew = skew / (deviation + deviation.roll(-1, 1))
        geometry = torch.cat([2 * centre, 2 * centre.abs(), 6 * deviation, 10 * skew], 1)
        leaves = lrelu(self.leaf(torch.cat([geometry, trees.codes.index_select(0, trees.leaf_node)], 1)))
        size = deviation.sum(1, keepdim=True)
        total = trees.sum_leaves(torch.cat([leaves / 4, leaves * size, size], 1))
        width = leaves.shape[1]
        pooled = torch.cat([total[:, :width], total[:, width:-1] / total[:, -1:]], 1)
        mean, log_deviation = self.shape(pooled).chunk(2, 1)
        return mean, (log_deviation / 4 - 1).clamp(-6, 1)

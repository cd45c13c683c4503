"""A model from outside the package: every part is an axis-aligned box, predicted from its label and the noise."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

import pt2pc_ray as pt
from pt2pc_ray.extend import Batch, DataFacts, Generator, Losses, Objective, TreeBatch


class Boxes(Generator):
    makes_parts = True
    noise_width = 8
    grid: Tensor

    def __init__(self, sizes: Mapping[str, Any], facts: DataFacts) -> None:
        super().__init__(sizes, facts)
        self.vocabulary, width = facts.vocabulary, int(sizes.get("width", 64))
        codes = self.vocabulary.width + self.vocabulary.max_children
        self.box = nn.Sequential(nn.Linear(codes + self.noise_width, width), nn.ReLU(), nn.Linear(width, 6))
        self.register_buffer("grid", torch.rand(1000, 3) - 0.5)

    def forward(self, trees: TreeBatch, z: Tensor) -> Tensor:
        leaves = torch.cat([trees.codes[trees.leaf_node], z[trees.leaf_shape]], 1)
        centre, sides = self.box(leaves)[:, None].chunk(2, -1)
        return centre + sides * self.grid

    def sample(self, trees: Sequence[pt.PartTree], z: Tensor) -> Tensor:
        return self(TreeBatch(trees, self.vocabulary, z), z)


class FitBoxes(Objective):
    network_type = Boxes
    network: Boxes

    def losses(self, batch: Batch) -> Losses:
        parts = self.network(batch.trees, self.network.noise(len(batch)))
        by_leaf = pt.ops.chamfer(parts[:, :64], batch.parts[:, :64])
        return {"loss": (batch.trees.sum_leaves(by_leaf) / batch.trees.leaf_counts).mean()}


if __name__ == "__main__":
    run = pt.train(out="runs/boxes", objective=FitBoxes, steps=500, rate=3e-3)
    pt.sweep(out="runs/boxes-sweep", objective=FitBoxes, steps=500, rate=[1e-3, 1e-2])
    pt.evaluate(pt.load(run, network=Boxes), out="results/boxes", metrics=["fpd", "placement"])

"""WGAN-GP for the tree-conditioned models, with PT2PC's warm start."""

from dataclasses import replace
from itertools import product
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from pt2pc_ray.config.train import TrainConfig
from pt2pc_ray.data.manifest import DataFacts
from pt2pc_ray.data.shape import Shape
from pt2pc_ray.models.baselines import ConditionedCritic, WholeGenerator
from pt2pc_ray.models.layers import he_initialise
from pt2pc_ray.models.posterior import Posterior
from pt2pc_ray.models.pt2pc import (
    Critic,
    FullCritic,
    PartGenerator,
    StructCritic,
    TreeGenerator,
    take_points,
    whole_index,
)  # fmt: skip
from pt2pc_ray.ops.chamfer_distance import squared_gap
from pt2pc_ray.ops.cpu.farthest import farthest
from pt2pc_ray.runs.checkpoints import Progress
from pt2pc_ray.training.batch import Batch
from pt2pc_ray.training.objective import Losses, Objective, Update, cosine, uniform

BETAS = (0.5, 0.999)
_WARM_QUERIES = 16
# The three axes, and the diagonals between each two.
_DIRECTIONS = [d for d in product((-1.0, 0.0, 1.0), repeat=3) if d > (0, 0, 0) and 0 in d]


class TreeGan(Objective):
    """A shape is a run of pieces [pieces, points, 3]: its parts, or for B-Whole one whole cloud."""

    critic_type: ClassVar[type[Critic]]
    network: TreeGenerator

    def __init__(self, config: TrainConfig, facts: DataFacts) -> None:
        super().__init__(config, facts)
        self.sizes = self.network.sizes
        self.critic = self.critic_type(self.sizes, facts.vocabulary)
        if config.he_init:
            he_initialise(self)
            if isinstance(self.network, PartGenerator):
                # The cube point is 3 of the decoder's many inputs, and would hardly move its output.
                self.network.part1.weight.data[:, -3:] *= 8

    def real(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Real pieces and whole clouds."""
        raise NotImplementedError

    def fake(self, batch: Batch, z: Tensor) -> Tensor:
        raise NotImplementedError

    def owners(self, batch: Batch) -> tuple[Tensor, np.ndarray]:
        """Each piece's shape, and each shape's first piece."""
        raise NotImplementedError

    def whole(self, batch: Batch, pieces: Tensor) -> Tensor:
        if not self.critic.reads_whole:
            return pieces[:0]
        return take_points(pieces, whole_index(pieces, self.owners(batch)[1], self.sizes.whole_points))

    def gradient_penalty(self, batch: Batch, pieces: Tensor) -> Tensor:
        """(sqrt(‖∇ score‖² + 1e-4) - 1)² a shape."""
        pieces = pieces.detach().requires_grad_()
        scores = self.critic(batch.trees, pieces, self.whole(batch, pieces))
        (gradient,) = torch.autograd.grad(scores.sum(), pieces, create_graph=True)
        squared = torch.zeros_like(scores).index_add(0, self.owners(batch)[0], gradient.square().sum((1, 2)))
        return ((squared + 1e-4).sqrt() - 1).square()

    def critic_losses(self, batch: Batch, z: Tensor | None = None, alpha: Tensor | None = None) -> Losses:
        """mean fake score - mean real score + λ mean penalty"""
        real, real_whole = self.real(batch)
        with torch.no_grad():
            fake = self.fake(batch, self.network.noise(len(batch)) if z is None else z)
        both = torch.cat([real, fake]), torch.cat([real_whole, self.whole(batch, fake)])
        real_score, fake_score = self.critic(batch.trees.twice, *both).view(2, -1).mean(1)
        alpha = uniform(len(batch), like=real) if alpha is None else alpha
        mixed = fake.lerp(real, alpha.index_select(0, self.owners(batch)[0])[:, None, None])
        penalty, distance = self.gradient_penalty(batch, mixed).mean(), real_score - fake_score
        return {
            "loss": self.config.lambda_gp * penalty - distance,
            "wasserstein": distance,
            "penalty": penalty,
        }

    def generator_losses(self, batch: Batch, z: Tensor | None = None) -> Losses:
        fake = self.fake(batch, self.network.noise(len(batch)) if z is None else z)
        return {"loss": -self.critic(batch.trees, fake, self.whole(batch, fake)).mean()}

    def updates(self) -> dict[str, Update]:
        return {
            "critic": Update([self.critic], self.critic_losses, BETAS),
            "generator": Update([self.network], self.generator_losses, BETAS),
        }

    def schedule(self, progress: Progress) -> dict[str, float]:
        done = progress.step - (progress.warm_end or 0) + 1
        due = done > self.config.critic_head_start and done % self.config.n_critic == 0
        return {"critic": self.config.critic_rate} | ({"generator": self.config.rate} if due else {})


class BWhole(TreeGan):
    network_type = WholeGenerator
    critic_type = ConditionedCritic

    @classmethod
    def part_points(cls, config: TrainConfig) -> int:
        return 0

    def real(self, batch: Batch) -> tuple[Tensor, Tensor]:
        return batch.points, batch.points[:, : self.sizes.whole_points]  # stored in farthest-point order

    def fake(self, batch: Batch, z: Tensor) -> Tensor:
        return self.network(batch.trees, z)

    def owners(self, batch: Batch) -> tuple[Tensor, np.ndarray]:
        return torch.arange(len(batch), device=batch.like.device), np.arange(len(batch) + 1)


class BPart(TreeGan):
    network_type = PartGenerator
    critic_type: ClassVar[type[Critic]] = ConditionedCritic
    network: PartGenerator

    @classmethod
    def part_points(cls, config: TrainConfig) -> int:
        return int(config.network["part_points"])

    def prepare(self, shape: Shape) -> Shape:
        """Real clouds are thinned exactly as fake ones will be, or the critic would learn the spacing."""
        assert shape.parts is not None
        union = shape.parts.reshape(-1, 3)
        whole = union[farthest(union, self.sizes.whole_points)]
        return replace(shape, parts=shape.parts.copy(), points=whole, point_leaves=None)

    def real(self, batch: Batch) -> tuple[Tensor, Tensor]:
        return batch.parts, batch.points if self.critic.reads_whole else batch.parts[:0]

    def cube_points(self) -> Tensor:
        """All of the generator's, or a fresh draw of them when it trains on fewer."""
        cube = self.network.cube
        if self.sizes.part_points == len(cube):
            return cube
        return cube[torch.randperm(len(cube), device=cube.device)[: self.sizes.part_points]]

    def fake(self, batch: Batch, z: Tensor) -> Tensor:
        return self.network(batch.trees, z, self.cube_points())

    def owners(self, batch: Batch) -> tuple[Tensor, np.ndarray]:
        return batch.trees.leaf_shape, batch.trees.leaf_offsets


class Pt2pc(BPart):
    """Adds the warm start: a conditional VAE whose decoder is the generator."""

    critic_type: ClassVar[type[Critic]] = FullCritic
    directions: Tensor
    kl_share = 1.0  # of the KL term's weight, at this step

    def __init__(self, config: TrainConfig, facts: DataFacts) -> None:
        super().__init__(config, facts)
        if config.warm_share or config.anchor:
            self.posterior = Posterior(facts.vocabulary, self.sizes.feature_width, self.network.live_noise)
        self.register_buffer("directions", F.normalize(torch.tensor(_DIRECTIONS)).T, persistent=False)

    def warm_losses(self, batch: Batch) -> Losses:
        """Each part's unsquared Chamfer distance and reach against its real part's, under inferred noise."""
        mean, log_deviation = self.posterior(batch.trees, batch.parts)
        z = mean + log_deviation.exp() * torch.randn_like(mean)
        fake, real = self.fake(batch, z), batch.parts
        # A few points a part estimate each mean, so the backward pass is short; neighbours come from all.
        asked = torch.randperm(real.shape[1], device=real.device)[:_WARM_QUERIES]
        there, back = squared_gap(fake[:, asked], real), squared_gap(real[:, asked], fake)
        by_leaf = (there + 1e-6).sqrt().mean(1) + (back + 1e-6).sqrt().mean(1)
        # Chamfer distance alone rounds corners off and shortens bars, so their farthest points are matched too.
        made, wanted = fake @ self.directions, real @ self.directions
        off = (made.amax(1) - wanted.amax(1)).abs() + (made.amin(1) - wanted.amin(1)).abs()
        chamfer, reach = ((batch.trees.sum_leaves(v) / batch.trees.leaf_counts).mean() for v in (by_leaf, off.mean(1)))
        kl = ((mean.square() + (2 * log_deviation).exp() - 1) / 2 - log_deviation).sum(1).mean()
        loss = chamfer + reach / 2 + self.kl_share * self.config.warm_kl * kl
        return {"loss": loss, "chamfer": chamfer, "reach": reach, "kl": kl}

    def anchored_losses(self, batch: Batch) -> Losses:
        adversarial, warm = self.generator_losses(batch)["loss"], self.warm_losses(batch)
        return warm | {"loss": adversarial + self.config.anchor * warm["loss"], "adversarial": adversarial}

    def updates(self) -> dict[str, Update]:
        updates = super().updates()
        if self.config.warm_share:
            updates["warm"] = Update([self.network, self.posterior], self.warm_losses, (0.9, 0.99))
        if self.config.anchor:
            updates["generator"] = Update([self.network, self.posterior], self.anchored_losses, BETAS)
        return updates

    def schedule(self, progress: Progress) -> dict[str, float]:
        if progress.warm_end is not None:
            self.kl_share = 1
            return super().schedule(progress)
        share = progress.used(self.config) / self.config.warm_share
        self.kl_share = min(1, share / 0.7)  # at full weight from the start, it leaves one noise dimension in use
        return {"warm": self.config.warm_rate * cosine(progress.step, share)}


class Pt2pcStructOnly(Pt2pc):
    critic_type = StructCritic

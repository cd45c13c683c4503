"""PDGN's least-squares GAN at four resolutions, with the shape-preserving loss."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import torch
from torch import Tensor, nn

from pt2pc_ray.config.train import TrainConfig
from pt2pc_ray.data.manifest import DataFacts
from pt2pc_ray.data.shape import Shape
from pt2pc_ray.models.pdgn import Discriminator, PdgnGenerator, normalised
from pt2pc_ray.ops.chamfer_distance import squared_gap
from pt2pc_ray.ops.cpu.farthest import farthest
from pt2pc_ray.ops.neighbours import k_nearest, take
from pt2pc_ray.runs.checkpoints import Progress
from pt2pc_ray.training.batch import Batch
from pt2pc_ray.training.objective import Losses, Objective, Update, cosine, uniform
from pt2pc_ray.training.tree_gan import BETAS

_WEIGHTS = (1.2, 1.2, 1.2, 1.0)
_PAPER_BATCH = 35  # the paper sums over its batch; this keeps that scale at any batch size
_WAVES = 32
_VARIETY_WEIGHT = 50


def local_moments(centres: Tensor, cloud: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """The mean [batch, centres, 3] and covariance [batch, centres, 9] of the `size` points nearest each centre."""
    region = take(cloud, k_nearest(centres, cloud, size))
    mean = region.mean(2)
    offsets = region - mean[:, :, None]
    return mean, (offsets.mT @ offsets).flatten(2) / size


def shape_preserving_loss(clouds: list[Tensor], regions: Sequence[int]) -> Tensor:
    """`regions[n]` points make a region in the cloud that is n resolutions above the centres'."""
    own = [local_moments(cloud, cloud, regions[0]) for cloud in clouds[:-1]]
    total = clouds[0].new_zeros(())
    for low, high in combinations(range(len(clouds)), 2):
        for a, b in zip(own[low], local_moments(clouds[low], clouds[high], regions[high - low])):
            total = total + squared_gap(a, b).mean() + squared_gap(b, a).mean()
    return _PAPER_BATCH * total


def variety_loss(real: Tensor, fake: Tensor) -> Tensor:
    """How far two batches of clouds differ in the distribution of each of some random waves' means over a cloud."""
    waves = torch.randn(3, _WAVES, device=real.device, dtype=real.dtype)
    phases = 2 * math.pi * uniform(_WAVES, like=real)
    wanted, made = ((clouds @ waves + phases).cos().mean(1).sort(0).values for clouds in (real, fake))
    return (wanted - made).abs().mean()


class Pdgn(Objective):
    network_type = PdgnGenerator
    network: PdgnGenerator
    least_batch = 2

    def __init__(self, config: TrainConfig, facts: DataFacts) -> None:
        super().__init__(config, facts)
        sizes, self.fast = self.network.sizes, config.recipe == "fast"
        self.critic = nn.ModuleList(Discriminator(*widths) for widths in zip(sizes.encoders, sizes.heads))
        self.regions, self.preserving_weight, self.betas = (20, 20, 20, 20), 0.1, BETAS
        self.latest: list[Tensor] = []  # the fakes of this step's generator update
        if self.fast:
            # Regions of equal area. With equal counts, a low resolution best matches a high one by collapsing.
            self.regions, self.preserving_weight, self.betas = (4, 8, 16, 32), 0.05, (0.5, 0.99)
            # Each seed point starts with features of its own, which the noise only varies. Without that,
            # every shape has another graph of neighbours, and no point can learn a place.
            nn.init.constant_(self.network.seed.norm.weight, 0.3)
            nn.init.normal_(self.network.seed.norm.bias, mean=1)

    @classmethod
    def part_points(cls, config: TrainConfig) -> int:
        return 0

    def prepare(self, shape: Shape) -> Shape:
        """In farthest-point order, every prefix of a cloud covers its shape evenly."""
        return replace(shape, points=shape.points[farthest(shape.points, len(shape.points))]) if self.fast else shape

    def real(self, batch: Batch) -> list[Tensor]:
        """Each shape centred and scaled, then drawn at each resolution."""
        (points, frames), frame = normalised(batch.points), self.network.frame
        frame.lerp_(frames.mean(0), torch.where(frame[3] > 0, 0.05, 1.0).to(frame))
        if self.fast:
            return [points[:, :n] for n in self.network.resolutions]
        return [points[:, torch.randperm(points.shape[1], device=points.device)[:n]] for n in self.network.resolutions]

    def fake(self, z: Tensor) -> list[Tensor]:
        """The discriminators can't see size, so unless it is fixed, shrinking evades the shape-preserving loss."""
        return [normalised(points)[0] if self.fast else points for points, _ in self.network(z)]

    def critic_losses(self, batch: Batch, z: Tensor | None = None, real: list[Tensor] | None = None) -> Losses:
        """The discriminators share nothing, so one step on this sum is a step of each."""
        with torch.no_grad():
            fake = self.latest or self.fake(self.network.noise(len(batch)) if z is None else z)
        self.latest = []
        triples = zip(self.critic, real or self.real(batch), fake)
        return {"loss": torch.stack([((d(x) - 1).square() + d(y).square()).mean() / 2 for d, x, y in triples]).sum()}

    def generator_losses(self, batch: Batch, z: Tensor | None = None) -> Losses:
        fake = self.fake(self.network.noise(len(batch)) if z is None else z)
        scores = [weight * (d(y) - 1).square().mean() for weight, d, y in zip(_WEIGHTS, self.critic, fake)]
        adversarial, preserving = torch.stack(scores).sum(), shape_preserving_loss(fake, self.regions)
        loss = adversarial + self.preserving_weight * preserving
        terms = {"adversarial": adversarial, "shape_preserving": preserving}
        if self.fast:
            self.latest = [points.detach() for points in fake]
            # Batch norm hides from the discriminators much of what all fakes share, such as being flat or alike.
            terms["variety"] = torch.stack([variety_loss(x, y) for x, y in zip(self.real(batch), fake)]).mean()
            loss = loss + _VARIETY_WEIGHT * terms["variety"]
        return {"loss": loss} | terms

    def updates(self) -> dict[str, Update]:
        return {
            "critic": Update([self.critic], self.critic_losses, self.betas),
            "generator": Update([self.network], self.generator_losses, self.betas),
        }

    def schedule(self, progress: Progress) -> dict[str, float]:
        if not self.fast:
            return {"critic": self.config.critic_rate, "generator": self.config.rate}
        decay = cosine(progress.step, progress.used(self.config))
        # The generator goes first, so that its fakes serve both updates.
        return {"generator": decay * self.config.rate, "critic": decay * self.config.critic_rate}

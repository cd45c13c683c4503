"""PDGN's least-squares GAN at four resolutions, with the shape-preserving loss."""

from itertools import combinations

import torch
from torch import Tensor, nn

from pt2pc_ray.config.train import TrainConfig
from pt2pc_ray.data.manifest import DataFacts
from pt2pc_ray.models.pdgn import Discriminator, PdgnGenerator, normalised
from pt2pc_ray.ops.chamfer_distance import squared_gap
from pt2pc_ray.ops.neighbours import k_nearest, take
from pt2pc_ray.runs.checkpoints import Progress
from pt2pc_ray.training.batch import Batch
from pt2pc_ray.training.objective import Losses, Objective, Update, cosine
from pt2pc_ray.training.tree_gan import BETAS

_WEIGHTS = (1.2, 1.2, 1.2, 1.0)
_PAPER_BATCH = 35  # the paper sums over its batch; this keeps that scale at any batch size
_REGION = 20


def local_moments(centres: Tensor, cloud: Tensor) -> tuple[Tensor, Tensor]:
    """The mean [batch, centres, 3] and covariance [batch, centres, 9] of the points nearest each centre."""
    region = take(cloud, k_nearest(centres, cloud, _REGION))
    mean = region.mean(2)
    offsets = region - mean[:, :, None]
    return mean, (offsets.mT @ offsets).flatten(2) / _REGION


def shape_preserving_loss(clouds: list[Tensor]) -> Tensor:
    own = [local_moments(cloud, cloud) for cloud in clouds[:-1]]
    total = clouds[0].new_zeros(())
    for low, high in combinations(range(len(clouds)), 2):
        for a, b in zip(own[low], local_moments(clouds[low], clouds[high])):
            total = total + squared_gap(a, b).mean() + squared_gap(b, a).mean()
    return _PAPER_BATCH * total


class Pdgn(Objective):
    network_type = PdgnGenerator
    network: PdgnGenerator
    least_batch = 2

    def __init__(self, config: TrainConfig, facts: DataFacts) -> None:
        super().__init__(config, facts)
        sizes = self.network.sizes
        self.critic = nn.ModuleList(Discriminator(*widths) for widths in zip(sizes.encoders, sizes.heads))

    @classmethod
    def part_points(cls, config: TrainConfig) -> int:
        return 0

    def real(self, batch: Batch) -> list[Tensor]:
        """Each shape centred and scaled, then drawn at each resolution."""
        (points, frames), frame = normalised(batch.points), self.network.frame
        frame.lerp_(frames.mean(0), torch.where(frame[3] > 0, 0.05, 1.0).to(frame))
        return [points[:, torch.randperm(points.shape[1], device=points.device)[:n]] for n in self.network.resolutions]

    def fake(self, z: Tensor) -> list[Tensor]:
        return [points for points, _ in self.network(z)]

    def critic_losses(self, batch: Batch, z: Tensor | None = None, real: list[Tensor] | None = None) -> Losses:
        """The discriminators share nothing, so one step on this sum is a step of each."""
        with torch.no_grad():
            fake = self.fake(self.network.noise(len(batch)) if z is None else z)
        triples = zip(self.critic, real or self.real(batch), fake)
        return {"loss": torch.stack([((d(x) - 1).square() + d(y).square()).mean() / 2 for d, x, y in triples]).sum()}

    def generator_losses(self, batch: Batch, z: Tensor | None = None) -> Losses:
        fake = self.fake(self.network.noise(len(batch)) if z is None else z)
        scores = [weight * (d(y) - 1).square().mean() for weight, d, y in zip(_WEIGHTS, self.critic, fake)]
        adversarial, preserving = torch.stack(scores).sum(), shape_preserving_loss(fake)
        return {
            "loss": adversarial + 0.1 * preserving,
            "adversarial": adversarial,
            "shape_preserving": preserving,
        }

    def updates(self) -> dict[str, Update]:
        return {
            "critic": Update([self.critic], self.critic_losses, BETAS),
            "generator": Update([self.network], self.generator_losses, BETAS),
        }

    def schedule(self, progress: Progress) -> dict[str, float]:
        decay = cosine(progress.step, progress.used(self.config)) if self.config.recipe == "fast" else 1
        return {"critic": decay * self.config.critic_rate, "generator": decay * self.config.rate}

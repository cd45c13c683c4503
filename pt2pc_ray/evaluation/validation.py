"""Cheap scores on the validation split, taken during training. The test split is never read here."""

from functools import cached_property

import numpy as np
import torch

from pt2pc_ray.data.dataset import Dataset
from pt2pc_ray.data.shape import SHAPE_POINTS, Shape
from pt2pc_ray.metrics.frechet import Gaussian, frechet_distance
from pt2pc_ray.metrics.placement import placement_error, spread
from pt2pc_ray.metrics.sets import set_scores
from pt2pc_ray.models.base import Generator, Network
from pt2pc_ray.models.pointnet import PointNet
from pt2pc_ray.ops.backend import to_device
from pt2pc_ray.runs import sampling
from pt2pc_ray.runs.shapes import Shapes


class _OnValidation:
    most = 64  # shapes

    def __init__(self, dataset: Dataset) -> None:
        self.folder, self.ids = dataset.folder, dataset.ids("val")[: self.most]

    @cached_property
    def real(self) -> list[Shape]:
        return list(Dataset(self.folder).read(self.ids, part_points=128))

    def draw(self, network: Network, indices: range) -> Shapes:
        """The same trees and noises for every network."""
        assert isinstance(network, Generator)
        trees = [tree for n in indices if (tree := self.real[n % len(self.real)].tree)]
        return sampling.sample(network, trees, sampling.noise(network, 0, indices), SHAPE_POINTS)


class PlacementValidator(_OnValidation):
    """MMD by Chamfer, and for a model with parts the placement error and spread."""

    def __call__(self, network: Network) -> dict[str, float]:
        n = len(self.real)
        first = self.draw(network, range(n))
        scores = {"mmd-cd": set_scores(first.points, [shape.points for shape in self.real]).mmd}
        if first.parts is not None and (second := self.draw(network, range(n, 2 * n)).parts) is not None:
            pairs = [(t, a[: t.leaf_count], b[: t.leaf_count]) for t, a, b in zip(first.trees, first.parts, second)]
            errors = [placement_error(t, a, r.parts) for (t, a, _), r in zip(pairs, self.real) if r.parts is not None]
            scores |= {
                "placement": float(np.mean(errors)),
                "spread": float(np.mean([spread(a, b) for _, a, b in pairs])),
            }
        return scores


class FpdValidator(_OnValidation):
    """FPD under one fixed network, and its standard error over resamples of the generated shapes."""

    most = 2000

    def __init__(self, dataset: Dataset, pointnet: PointNet, samples: int) -> None:
        super().__init__(dataset)
        self.pointnet, self.samples = pointnet, samples

    def __call__(self, network: Network) -> dict[str, float]:
        self.pointnet.to(network.device)
        real = Gaussian.of(features(self.pointnet, np.stack([shape.points for shape in self.real])))
        batches = (range(start, min(start + 32, self.samples)) for start in range(0, self.samples, 32))
        fake = np.concatenate([features(self.pointnet, self.draw(network, batch).points) for batch in batches])
        redraws = np.random.default_rng(0).integers(len(fake), size=(10, len(fake)))
        noise = np.std([frechet_distance(real, fake[rows]) for rows in redraws], ddof=1)
        return {"fpd": frechet_distance(real, fake), "fpd-noise": float(noise)}


@torch.no_grad()
def features(pointnet: PointNet, clouds: np.ndarray) -> np.ndarray:
    return np.concatenate(
        [pointnet.features(some).cpu().numpy() for some in to_device(clouds, pointnet.device).split(32)]
    )

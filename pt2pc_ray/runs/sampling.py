"""From noise to whole clouds, for any generator."""

from collections.abc import Sequence

import numpy as np
import torch

from pt2pc_ray.data.manifest import DataFacts
from pt2pc_ray.errors import InputError
from pt2pc_ray.models.base import Generator
from pt2pc_ray.models.pt2pc import take_points, whole_index
from pt2pc_ray.ops.backend import to_device
from pt2pc_ray.runs.shapes import Shapes
from pt2pc_ray.trees.tree import PartTree


def noise(network: Generator, seed: int, indices: Sequence[int | tuple[int, ...]]) -> np.ndarray:
    """A row an index, each from the seed and that index alone."""
    if seed < 0:
        raise InputError(f"A seed is 0 or more, not {seed}.")
    rngs = (np.random.default_rng(np.random.SeedSequence(seed, spawn_key=np.ravel(i).tolist())) for i in indices)
    return np.stack([rng.standard_normal(network.noise_width, np.float32) for rng in rngs]) * np.float32(
        network.noise_scale
    )


def training_trees(facts: DataFacts, n: int, seed: int) -> list[PartTree]:
    """The trees of `n` training shapes drawn at random."""
    if not facts.tree_counts:
        raise InputError("This run doesn't know its training trees; give it a tree.")
    ends = np.cumsum(list(facts.tree_counts.values()))
    drawn = np.searchsorted(ends, np.random.default_rng(abs(seed)).random(n) * ends[-1], side="right")
    return [facts.trees[index] for index in drawn]


def by_shape(leaves: np.ndarray, trees: Sequence[PartTree]) -> np.ndarray:
    """[shapes, most leaves, ...] from [all leaves, ...]."""
    counts = np.array([tree.leaf_count for tree in trees])
    if counts.min() == counts.max():
        return leaves.reshape(len(trees), -1, *leaves.shape[1:])
    padded = np.full((len(trees), counts.max(), *leaves.shape[1:]), np.nan, leaves.dtype)
    padded[np.arange(counts.max()) < counts[:, None]] = leaves
    return padded


def assemble(
    trees: Sequence[PartTree], parts: torch.Tensor, points: int, features: torch.Tensor | None = None
) -> Shapes:
    """Whole clouds of `points` farthest points, from all the trees' parts [leaves, points, 3]."""
    offsets = np.cumsum([0, *(tree.leaf_count for tree in trees)])
    index = whole_index(parts, offsets, points)
    return Shapes(
        take_points(parts, index).cpu().numpy(),
        list(trees),
        by_shape(parts.cpu().numpy(), trees),
        (index.cpu().numpy() // parts.shape[1] - offsets[:-1, None]).astype(np.int32),
        None if features is None else by_shape(features.cpu().numpy(), trees),
    )


@torch.no_grad()
def sample(network: Generator, trees: Sequence[PartTree], z: np.ndarray, points: int) -> Shapes:
    """Through the generator's `sample`. Whole clouds keep the resolution that it gives them."""
    made = network.sample(trees if network.conditional else [], to_device(z, network.device))
    if network.makes_parts:
        return assemble(trees, made, points)
    return Shapes(made.cpu().numpy(), list(trees) if network.conditional else [])

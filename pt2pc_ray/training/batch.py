"""One worker's shapes for one step, as tensors on its device, and which shapes those are."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np
import torch
from torch import Tensor

from pt2pc_ray.data.manifest import DataFacts
from pt2pc_ray.data.shape import Shape
from pt2pc_ray.models.tree_layers import TreeBatch
from pt2pc_ray.ops.backend import to_device


class Batch:
    """Each property is built when it is first read."""

    def __init__(self, shapes: Sequence[Shape], facts: DataFacts, like: Tensor, stretch: float = 0) -> None:
        self.shapes, self.facts, self.like, self.stretch = shapes, facts, like, stretch

    def __len__(self) -> int:
        return len(self.shapes)

    def tensor(self, values: np.ndarray) -> Tensor:
        tensor = to_device(values, self.like.device)
        return tensor.to(self.like.dtype) if tensor.is_floating_point() else tensor.long()

    @cached_property
    def trees(self) -> TreeBatch:
        return TreeBatch([shape.tree for shape in self.shapes if shape.tree], self.facts.vocabulary, self.like)

    @cached_property
    def parts(self) -> Tensor:
        """[leaves, points, 3]"""
        parts = self.tensor(np.concatenate([shape.parts for shape in self.shapes if shape.parts is not None]))
        return parts * self._scales.index_select(0, self.trees.leaf_shape) if self.stretch else parts

    @cached_property
    def points(self) -> Tensor:
        """[shapes, points, 3]"""
        points = self.tensor(np.stack([shape.points for shape in self.shapes]))
        return points * self._scales if self.stretch else points

    @cached_property
    def point_leaves(self) -> Tensor:
        """[shapes, points]"""
        return self.tensor(np.stack([shape.point_leaves for shape in self.shapes if shape.point_leaves is not None]))

    @cached_property
    def _scales(self) -> Tensor:
        """[shapes, 1, 3], with a product of 1 so that shapes keep about their size."""
        logs = (2 * torch.rand(len(self), 1, 3, device=self.like.device, dtype=self.like.dtype) - 1) * self.stretch
        return (logs - logs.mean(-1, keepdim=True)).exp()


def share(total: int, workers: int, rank: int) -> int:
    """A worker's part of `total`; the first ones take the remainder."""
    return total // workers + (rank < total % workers)


def batch_rows(rows: int, size: int, seed: int, step: int, rank: int) -> list[int]:
    """Each pass visits every row once, in an order of its own."""
    positions = range(step * size, (step + 1) * size)
    return [int(_order(rows, seed, rank, position // rows)[position % rows]) for position in positions]


@lru_cache(maxsize=4)
def _order(rows: int, seed: int, rank: int, epoch: int) -> np.ndarray:
    return np.random.default_rng([seed, rank, epoch]).permutation(rows)

"""Passes over a flat batch of trees: one step a depth level, for all trees at once."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from pt2pc_ray.models.layers import lrelu
from pt2pc_ray.ops.backend import to_device
from pt2pc_ray.trees.flat import FlatTrees
from pt2pc_ray.trees.labels import Vocabulary
from pt2pc_ray.trees.tree import PartTree


class TreeBatch:
    """`FlatTrees` on a device."""

    def __init__(self, trees: Sequence[PartTree], vocabulary: Vocabulary, like: Tensor) -> None:
        self.trees, self.vocabulary = list(trees), vocabulary
        flat = FlatTrees.of(trees, vocabulary)
        self.level_sizes, self.leaf_offsets = flat.level_sizes, flat.leaf_offsets
        leaves = np.diff(flat.leaf_offsets)
        codes = np.zeros((len(flat.label), vocabulary.width + vocabulary.max_children), np.float32)
        codes[np.arange(len(codes)), flat.label] = codes[np.arange(len(codes)), vocabulary.width + flat.instance] = 1
        self.codes = to_device(codes, like.device).to(like.dtype)  # [nodes, s + d], one-hot
        self.parents = to_device(flat.parent, like.device).split(flat.level_sizes)
        self.leaf_node = to_device(flat.leaf_node, like.device)
        self.leaf_shape = to_device(np.repeat(np.arange(len(leaves)), leaves), like.device)
        self.leaf_counts = to_device(leaves, like.device)

    def __len__(self) -> int:
        return len(self.trees)

    @property
    def labels(self) -> Tensor:
        return self.codes[:, : self.vocabulary.width]

    @cached_property
    def twice(self) -> "TreeBatch":
        """For sending real and fake shapes through one call."""
        return TreeBatch(self.trees * 2, self.vocabulary, self.codes)

    def levels(self, nodes: Tensor) -> tuple[Tensor, ...]:
        return nodes.split(self.level_sizes)

    def sum_leaves(self, values: Tensor) -> Tensor:
        """[trees, ...] from [leaves, ...]."""
        return values.new_zeros(len(self), *values.shape[1:]).index_add(0, self.leaf_shape, values)

    def top_down(self, roots: Tensor, step: Callable[[Tensor, Tensor], Tensor], inputs: Tensor) -> Tensor:
        """Each node's state is step(its parent's state, its inputs); `roots` stands in above level 0."""
        states: list[Tensor] = []
        for level, own in enumerate(self.levels(inputs)):
            states.append(step(states[-1].index_select(0, self.parents[level]) if level else roots, own))
        return torch.cat(states)


class ChildPool(nn.Module):
    """parent = lrelu(second(max over children of lrelu(child_op([child; its codes]))))"""

    def __init__(self, width: int, codes: int, hidden: int) -> None:
        super().__init__()
        self.child_op, self.second = nn.Linear(width + codes, hidden), nn.Linear(hidden, width)

    def forward(self, trees: TreeBatch, codes: Tensor, leaves: Tensor | None = None) -> Tensor:
        """Every node's state [nodes, width], from the leaves' (zeros by default)."""
        given = codes.new_zeros(len(codes), self.second.out_features)
        given = given if leaves is None else given.index_copy(0, trees.leaf_node, leaves)
        is_leaf = torch.zeros_like(codes[:, :1], dtype=torch.bool).index_fill_(0, trees.leaf_node, True)
        states, leaf_levels, code_levels = (
            list(trees.levels(given)),
            trees.levels(is_leaf),
            trees.levels(codes),
        )
        for level in range(len(states) - 1, 0, -1):
            messages = self.child_op(torch.cat([states[level], code_levels[level]], 1))
            pooled = _max_by_parent(messages, trees.parents[level], len(states[level - 1]))
            # lrelu keeps the order, so it can follow the max.
            states[level - 1] = states[level - 1].where(leaf_levels[level - 1], lrelu(self.second(lrelu(pooled))))
        return torch.cat(states)


def _max_by_parent(messages: Tensor, parent: Tensor, parents: int) -> Tensor:
    """The winners are found without autograd, which leaves one cheap gather to differentiate."""
    with torch.no_grad():
        index = parent[:, None].expand_as(messages)
        top = messages.new_full((parents, messages.shape[1]), -torch.inf).scatter_reduce_(0, index, messages, "amax")
        rows = torch.arange(len(messages), device=parent.device, dtype=messages.dtype)[:, None]
        won = rows * (messages == top.index_select(0, parent))
        winner = torch.zeros_like(top).scatter_reduce_(0, index, won, "amax").long()
    return messages.gather(0, winner)


class TreeEncoder(nn.Module):
    """A code t for every subtree, from its labels and instance ids alone."""

    def __init__(self, vocabulary: Vocabulary, width: int, hidden: int) -> None:
        super().__init__()
        self.pool = ChildPool(width, vocabulary.width + vocabulary.max_children, hidden)

    def forward(self, trees: TreeBatch) -> Tensor:
        return self.pool(trees, trees.codes)

"""Supervised objectives of the two scoring networks."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from pt2pc_ray.config.train import TrainConfig
from pt2pc_ray.models.hierinsseg import HierInsSeg
from pt2pc_ray.models.pointnet import PointNet
from pt2pc_ray.training.batch import Batch
from pt2pc_ray.training.objective import Losses, Objective, uniform


class _OnWholeClouds(Objective):
    least_batch = 2

    @classmethod
    def part_points(cls, config: TrainConfig) -> int:
        return 0


class PointNetObjective(_OnWholeClouds):
    network_type = PointNet
    network: PointNet

    def losses(self, batch: Batch) -> Losses:
        points = batch.points
        points = points[:, torch.randperm(points.shape[1], device=points.device)[: self.network.sizes.points]]
        return self._classifying(batch, points) if self.network.classifies else self._counting(batch, points)

    def _counting(self, batch: Batch, points: Tensor) -> Losses:
        """Part counts; and in the unused label slot, how much noise was added, or FPD would hardly see blur."""
        counts = np.zeros((len(batch), self.facts.vocabulary.width), np.float32)
        for row, shape in zip(counts, batch.shapes):
            assert shape.tree is not None
            np.add.at(row, self.facts.vocabulary.encode(shape.tree)[:, 0], 1)
        blur = uniform(len(batch), 1, like=points).square()
        target = torch.cat([6 * blur, batch.tensor(counts[:, 1:]).log1p()], 1)
        predicted = self.network(points + 0.05 * blur[..., None] * torch.randn_like(points))
        return {"loss": (predicted - target).square().sum(1).mean()}

    def _classifying(self, batch: Batch, points: Tensor) -> Losses:
        points = points + (0.01 * torch.randn_like(points)).clamp(-0.05, 0.05)
        angle = 2 * math.pi * uniform(len(batch), 1, like=points)
        x, y, z = points.unbind(-1)
        logits = self.network(
            torch.stack([x * angle.cos() + z * angle.sin(), y, z * angle.cos() - x * angle.sin()], -1)
        )
        classes = batch.tensor(np.array([self.facts.classes.index(shape.category or "") for shape in batch.shapes]))
        return {
            "loss": F.cross_entropy(logits, classes),
            "accuracy": (logits.argmax(1) == classes).float().mean(),
        }


def _varied(points: Tensor, leaves: Tensor) -> tuple[Tensor, Tensor]:
    """Clouds bent along each axis, with parts shifted and a few removed, so that the network can't memorise them."""
    shapes, n = leaves.shape
    dice = uniform(shapes, n, 4, like=points).gather(1, leaves[..., None].expand(-1, -1, 4))  # one throw a leaf
    wave, phase, depth = uniform(3, shapes, 1, 3, like=points)
    frequency = 2 + 3 * wave
    points = points + 0.4 * depth * torch.sin(frequency * points + 2 * math.pi * phase) / frequency
    points = points + 0.03 * (dice[..., :3] - 0.5)
    points = points + 0.008 * uniform(shapes, 1, 1, like=points) * torch.randn_like(points)
    # A removed part's points become copies of the first point, which farthest-point sampling passes over.
    kept = (dice[..., 3] > 0.08) | (leaves == leaves[:, :1])
    return points.where(kept[..., None], points[:, :1]), leaves.where(kept, leaves[:, :1])


class HierInsSegObjective(_OnWholeClouds):
    network_type = HierInsSeg
    network: HierInsSeg

    def losses(self, batch: Batch) -> Losses:
        """Soft IoU of matched masks, confidence regressed to it, and an l2,1 norm that empties unused slots."""
        order = torch.randperm(batch.points.shape[1], device=batch.like.device)  # another first farthest point
        points, leaves = batch.points[:, order], batch.point_leaves[:, order]
        if self.config.recipe == "fast":
            points, leaves = _varied(points, leaves)
        read, masks, confidence = self.network(points)
        leaves = leaves.gather(1, read)
        iou, sizes = self._soft_iou(batch, leaves, masks)
        slot, holder = self._match(batch, iou.detach().cpu().numpy())

        matched = iou.gather(2, slot.clamp(min=0)[..., None])[..., 0] * (slot >= 0)
        mean_iou = (matched.sum(1) / (slot >= 0).sum(1)).mean()
        target = torch.zeros_like(confidence).scatter_add_(1, slot.clamp(min=0), matched.detach())
        error, used = (confidence - target).square(), target > 0.1
        regression = sum(((error * side).sum(1) / side.sum(1).clamp(min=1)).mean() for side in (used, ~used))
        sparsity = torch.linalg.vector_norm(masks, dim=2).mean() / math.sqrt(masks.shape[2])
        losses = {"loss": regression - mean_iou + 0.1 * sparsity, "iou": mean_iou}
        if self.config.recipe == "fast":
            # A deep slot's mask starts near 0, where IoU has almost no gradient and a log has plenty.
            surprise = -(masks.gather(1, holder.gather(1, leaves)[:, None])[:, 0] + 1e-9).log()
            weight = sizes.gather(1, leaves).rsqrt()  # small parts count for more than their points
            losses["entropy"] = ((surprise * weight).sum(1) / weight.sum(1)).mean()
            losses["loss"] = losses["loss"] + 0.5 * losses["entropy"]
        return losses

    def _soft_iou(self, batch: Batch, leaves: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        """[shapes, nodes, slots], zero past a shape's own nodes; and each leaf's point count."""
        trees = [shape.tree for shape in batch.shapes if shape.tree]
        spans = np.zeros((len(trees), max(tree.size for tree in trees), 2), np.int64)
        for row, tree in zip(spans, trees):
            row[: tree.size] = [(node.leaves.start, node.leaves.stop) for node in tree.nodes]
        start, stop = batch.tensor(spans)[..., None].unbind(2)
        truth = ((start <= leaves[:, None]) & (leaves[:, None] < stop)).to(masks.dtype)
        overlap = (masks @ truth.mT).mT
        # The first node holds every point, so its overlap with a mask is that mask's sum.
        iou = overlap / (truth.sum(2, keepdim=True) + overlap[:, :1] - overlap + 1e-6)
        sizes = truth.new_zeros(truth.shape[:2]).scatter_add_(1, leaves, torch.ones_like(truth[:, 0]))
        return iou, sizes

    def _match(self, batch: Batch, iou: np.ndarray) -> tuple[Tensor, Tensor]:
        """Each node's slot (-1 for none), and the slot that should hold each leaf's points."""
        slots, slot, holder = (
            self.network.slots,
            np.full(iou.shape[:2], -1),
            np.zeros(iou.shape[:2], np.int64),
        )
        for n, shape in enumerate(batch.shapes):
            assert shape.tree is not None
            slot[n, : shape.tree.size] = found = slots.match(shape.tree, np.nan_to_num(iou[n]))
            leaves = [s for s, node in zip(found, shape.tree.nodes) if not node.tree.children]
            holder[n, : len(leaves)] = [slots.holder(s) if s >= 0 else 0 for s in leaves]
        return batch.tensor(slot), batch.tensor(holder)

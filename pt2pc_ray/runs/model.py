"""A trained network, and what people do with one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import torch

from pt2pc_ray.config import limits
from pt2pc_ray.data.shape import PART_POINTS, SHAPE_POINTS
from pt2pc_ray.errors import InputError
from pt2pc_ray.models.base import Generator, Network
from pt2pc_ray.models.hierinsseg import HierInsSeg, Segmentation
from pt2pc_ray.models.pdgn import PdgnGenerator
from pt2pc_ray.models.pt2pc import PartGenerator, cube_points
from pt2pc_ray.models.tree_layers import TreeBatch
from pt2pc_ray.ops.backend import as_clouds, to_device
from pt2pc_ray.ops.farthest import farthest_batched
from pt2pc_ray.ops.neighbours import take
from pt2pc_ray.render.meshes import PartMeshes, cube_mesh
from pt2pc_ray.runs import editing, sampling
from pt2pc_ray.runs.checkpoints import Progress
from pt2pc_ray.runs.manifest import RunManifest
from pt2pc_ray.runs.shapes import Shapes
from pt2pc_ray.store.location import Location
from pt2pc_ray.trees.completion import Usage
from pt2pc_ray.trees.tree import PartTree, TreeLike

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

N = TypeVar("N", bound=Network)


@dataclass(repr=False)
class Model:
    folder: Location
    manifest: RunManifest
    network: Network
    weights_hash: str
    progress: Progress

    def __repr__(self) -> str:
        return f"<{self.manifest.config.model} at step {self.progress.step} of {self.folder}>"

    def require(self, kind: type[N], purpose: str) -> N:
        if not isinstance(self.network, kind):
            raise InputError(f"{self.folder} holds a {self.manifest.config.model} model, which can't {purpose}.")
        return self.network

    @property
    def generator(self) -> Generator:
        return self.require(Generator, "generate shapes")

    @cached_property
    def usage(self) -> Usage:
        return Usage(self.manifest.data.labels, self.manifest.data.tree_counts)

    def complete(self, tree: TreeLike) -> PartTree:
        """The tree with any levels that were left out, checked against this model's labels and limits."""
        if not self.generator.conditional:
            raise InputError(f"{self.folder} holds a {self.manifest.config.model} model, which takes no tree.")
        full = self.usage.complete(PartTree.of(tree))
        self.manifest.data.vocabulary.check(full)
        return full

    def trees_for(self, tree: TreeLike | None, n: int, seed: int) -> list[PartTree]:
        """A tree a shape: the given one, or else training trees. Empty for a model that takes none."""
        if tree is not None:
            return [self.complete(tree)] * n
        return sampling.training_trees(self.manifest.data, n, seed) if self.generator.conditional else []

    def noise(self, n: int, seed: int = 0, start: int = 0) -> np.ndarray:
        """The noise behind shapes `start` to `start + n` of a seed."""
        return sampling.noise(self.generator, seed, range(start, start + n))

    def generate(
        self, tree: TreeLike | None = None, n: int | None = None, seed: int = 0, z: "ArrayLike | None" = None,
        points: int | None = None,
    ) -> Shapes:  # fmt: skip
        """`n` shapes (8 by default), or one for each row of `z`. Shape i depends on the seed and i alone."""
        if z is None:
            limits.check_counts(count := 8 if n is None else n, points)
            noise = self.noise(count, seed)
        else:
            noise, width = np.atleast_2d(np.asarray(z, np.float32)), self.generator.noise_width
            if noise.shape[1:] != (width,) or not np.isfinite(noise).all() or n not in (None, len(noise)):
                raise InputError(f"z should be finite, of shape [{n or 'n'}, {width}], not {list(noise.shape)}.")
            limits.check_counts(len(noise), points)
        return self.decode(self.trees_for(tree, len(noise), seed), noise, points)

    @torch.no_grad()
    def decode(self, trees: Sequence[PartTree], z: np.ndarray, points: int | None = None) -> Shapes:
        """A shape for each full tree and row of noise."""
        network = self.generator
        if isinstance(network, PartGenerator):
            features = self._leaf_features(trees, z)
            return self._from_features(trees, features, points or SHAPE_POINTS)
        if isinstance(network, PdgnGenerator) and points in network.resolutions:
            level = network.resolutions.index(points)
            return Shapes(network.sample([], to_device(z, network.device), level).cpu().numpy())
        if network.makes_parts:
            return sampling.sample(network, trees, z, points or SHAPE_POINTS)
        made = [sampling.sample(network, trees[i : i + 32], z[i : i + 32], 0).points for i in range(0, len(z), 32)]
        clouds = torch.from_numpy(np.concatenate(made))
        if points and points > clouds.shape[1]:
            raise InputError(f"This model makes at most {clouds.shape[1]:,} points a shape.")
        return Shapes((take(clouds, farthest_batched(clouds, points)) if points else clouds).numpy(), list(trees))

    def interpolate(self, tree: TreeLike | None, start: int, end: int, steps: int = 8) -> Shapes:
        """From the first shape of the seed `start` to that of `end`."""
        limits.check_counts(steps, None)
        z = editing.arc(self.noise(1, start)[0], self.noise(1, end)[0], steps)
        return self.decode(self.trees_for(tree, 1, start) * steps, z)

    def graft(self, shapes: Shapes, subtree: str, seed: int, start: int = 0) -> Shapes:
        """`shapes`, with the parts of `subtree` taken from the shapes of `seed`, from number `start` on."""
        return self._replace(shapes, subtree, self.noise(len(shapes), seed, start))

    def resample(self, shapes: Shapes, subtree: str, seed: int = 0, start: int = 0) -> Shapes:
        """`shapes`, with new parts in `subtree`, drawn so as to suit the others, which stay exactly as they are."""
        network, tree, parts = self._editable(shapes)
        kept = ~editing.select(tree, subtree)
        chosen = []
        for index, old in enumerate(parts, start):
            z = sampling.noise(network, seed, [(index, draw) for draw in range(editing.CANDIDATES)])
            rough = network.decode(self._leaf_features([tree] * len(z), z), network.cube[:32]).cpu().numpy()
            chosen.append(z[editing.best_fit(rough.reshape(len(z), -1, 32, 3)[:, kept], old[kept, :32])])
        return self._replace(shapes, subtree, np.stack(chosen))

    def meshes(self, shapes: Shapes, divisions: int = 12) -> list[PartMeshes]:
        """Each leaf as a closed mesh: a cube with `divisions` squares an edge, decoded."""
        network = self.require(PartGenerator, "make meshes")
        if shapes.features is None:
            raise InputError("Meshes need shapes that this model generated.")
        vertices, faces = cube_mesh(divisions)
        cube, leaves = to_device(vertices, network.device), to_device(shapes.features, network.device)
        decoded = (
            network.decode(own[: tree.leaf_count], cube).cpu().numpy() for tree, own in zip(shapes.trees, leaves)
        )
        return [PartMeshes.facing_outward(tree, parts, faces) for tree, parts in zip(shapes.trees, decoded)]

    def segment(self, points: Any) -> Segmentation:
        """One cloud's part tree and point labels. It must stand y-up, facing +z; any position and size will do."""
        network, cloud = self.require(HierInsSeg, "segment clouds"), as_clouds(points, "points")
        if len(cloud) > 1:
            raise InputError(f"Segment one cloud [points, 3] at a time, not {len(cloud)}.")
        cloud = cloud - (cloud.amin(1) + cloud.amax(1)) / 2
        radius = cloud.norm(dim=2).max()
        if radius == 0:
            raise InputError("All the points of this cloud are the same.")
        return network.segment((cloud / radius).float().to(network.device))[0]

    def _leaf_features(self, trees: Sequence[PartTree], z: np.ndarray) -> torch.Tensor:
        network = self.require(PartGenerator, "make parts")
        noise = to_device(z, network.device)
        return network.leaf_features(TreeBatch(trees, network.vocabulary, noise), noise)

    def _from_features(self, trees: Sequence[PartTree], features: torch.Tensor, points: int) -> Shapes:
        network = self.require(PartGenerator, "make parts")
        # Above the usual size parts get more points too, since one large part may need most of them.
        extra = cube_points(points - PART_POINTS if points > SHAPE_POINTS else 0, 0).to(network.device)
        return sampling.assemble(trees, network.decode(features, torch.cat([network.cube, extra])), points, features)

    def _editable(self, shapes: Shapes) -> tuple[PartGenerator, PartTree, np.ndarray]:
        network = self.require(PartGenerator, "edit parts")
        if shapes.tree is None or shapes.parts is None or shapes.features is None:
            raise InputError("Editing needs shapes that this model generated under one tree.")
        return network, shapes.tree, shapes.parts

    def _replace(self, shapes: Shapes, subtree: str, z: np.ndarray) -> Shapes:
        _, tree, parts = self._editable(shapes)
        donors, chosen = self.decode(shapes.trees, z, shapes.points.shape[1]), editing.select(tree, subtree)
        assert donors.parts is not None and donors.features is not None and shapes.features is not None
        mixed = (
            np.where(chosen[:, None, None], donors.parts, parts),
            np.where(chosen[:, None], donors.features, shapes.features),
        )
        leaves, features = (torch.from_numpy(array).flatten(0, 1) for array in mixed)
        return sampling.assemble(shapes.trees, leaves, shapes.points.shape[1], features)

"""Pictures that show how a generator works."""

from collections.abc import Sequence

import numpy as np
import torch

from pt2pc_ray.data.manifest import DataFacts
from pt2pc_ray.data.shape import SHAPE_POINTS
from pt2pc_ray.models.base import Generator
from pt2pc_ray.models.pdgn import PdgnGenerator
from pt2pc_ray.ops.backend import to_device
from pt2pc_ray.render.colours import distinct_colours
from pt2pc_ray.render.pictures import Tile, parts_list, sheet, wrapped
from pt2pc_ray.runs import sampling
from pt2pc_ray.trees.tree import PartTree


def grid(network: Generator, trees: Sequence[PartTree], noises: int, seed: int) -> bytes:
    """A row a tree and a column a noise: structure changes downward, geometry across."""
    z = sampling.noise(network, seed, range(noises))
    rows = [sampling.sample(network, [tree] * noises, z, SHAPE_POINTS).tiles() for tree in trees]
    return sheet(rows, [parts_list(tree) for tree in trees])


def progress_sheet(network: Generator, facts: DataFacts) -> bytes:
    """The same trees and noises at every checkpoint."""
    if network.conditional:
        return grid(network, facts.trees[:3], 4, 0)
    return sheet(wrapped(sampling.sample(network, [], sampling.noise(network, 0, range(12)), 0).tiles()))


@torch.no_grad()
def resolutions(network: PdgnGenerator, z: np.ndarray, clusters: int = 6) -> bytes:
    """A row a shape and a column a resolution, coloured by k-means on that resolution's features."""
    from scipy.cluster.vq import kmeans2

    columns, colours = [], distinct_colours(clusters)
    for points, features in network(to_device(z, network.device)):
        _, cluster = kmeans2(features.flatten(0, 1).double().cpu().numpy(), clusters, minit="++", seed=0)
        clouds = network.in_frame(points).cpu().numpy()
        columns.append([Tile(cloud, colours[own]) for cloud, own in zip(clouds, cluster.reshape(len(z), -1))])
    return sheet(list(zip(*columns)))

"""The geometry ops against the best-kept CPU libraries. Each side works on one pair at a time, on one core."""

import fpsample
import numpy as np
import ot
import torch
from pykdtree.kdtree import KDTree
from threadpoolctl import threadpool_limits

from pt2pc_ray import metrics, ops
from tests.benchmarks.timing import alternating, line


def _pairs(context, n):
    clouds = [shape.points.copy() for shape in context.dataset.shapes("test", 0)[: n + 1]]
    return list(zip(clouds, clouds[1:]))


def _on(context, cloud):
    return torch.tensor(cloud, device=context.device)


def _pot(a, b):
    return ot.emd2([], [], ot.dist(a.astype(np.float64), b.astype(np.float64), "euclidean"), numItermax=10**8)


def _compare(context, name, cases, ours, peer, against, target, repeats=5):
    given = [[_on(context, cloud) for cloud in case] for case in cases]
    ours(*given[0])
    with threadpool_limits(1):
        times = alternating(
            lambda: [ours(*case) for case in given],
            lambda: [peer(*case) for case in cases],
            repeats=repeats,
            warm=False,
        )
    line(name, *(each * (1 / len(cases)) for each in times), against, target)


def emd(context):
    _compare(
        context, "EMD, 2,048 points, certified to 1%", _pairs(context, 6), ops.emd, _pot, "POT", "20x", context.repeats
    )


def chamfer(context):
    def peer(a, b):
        return KDTree(a).query(b, sqr_dists=True)[0].mean() + KDTree(b).query(a, sqr_dists=True)[0].mean()

    _compare(context, "Chamfer, 2,048 points", _pairs(context, 40), ops.chamfer, peer, "pykdtree", "2x")


def farthest(context):
    shapes = [shape for shape in context.dataset.shapes("val") if shape.tree.leaf_count >= 10][:12]
    cases = [[shape.parts[:10].reshape(-1, 3).copy()] for shape in shapes]
    peers = {
        h: lambda cloud, h=h: fpsample.bucket_fps_kdline_sampling(cloud, 2048, h=h, start_idx=0) for h in (4, 5, 6, 7)
    }
    best = min(peers, key=lambda h: alternating(lambda: peers[h](*cases[0]))[0].median)
    _compare(
        context,
        "farthest points, 10,000 to 2,048",
        cases,
        lambda c: ops.farthest_points(c, 2048),
        peers[best],
        f"fpsample (h={best})",
        "2x",
    )


def sets(context):
    real = [shape.points for shape in context.dataset.shapes("test", 0)[:164]]
    other = [shape.points for shape in context.dataset.read(context.dataset.ids("train")[: len(real)], 0)]
    metrics.set_scores(other[:2], real[:2], "emd")
    ours, peer = alternating(
        lambda: metrics.set_scores(other, real, "emd"),
        lambda: [_pot(a, b) for a, b in zip(other[:8], real)],
        repeats=1,
        warm=False,
    )
    line(
        f"1-NNA, MMD and COV by EMD, {len(real)} a side",
        ours,
        peer * (len(real) * (2 * len(real) - 1) / 8),
        "POT on every pair, timed on 8,",
        "100x",
    )
    line("the same by Chamfer", *alternating(lambda: metrics.set_scores(other, real), repeats=1))

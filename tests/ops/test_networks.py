from itertools import pairwise

import pytest
import torch
from torch.nn import functional as F

from pt2pc_ray.models.pt2pc import cube_points
from pt2pc_ray.ops.cube import CubeWeights, decode_cube, decode_dense
from pt2pc_ray.ops.pooled import max_pooled
from tests.support.reference import relative


def random(*shape, device, dtype):
    return (torch.randn(shape) / shape[-1] ** 0.5).to(device, dtype).requires_grad_()


def dense_pooled(points, layers, slope):
    for weight, bias in layers:
        points = F.leaky_relu(F.linear(points, weight, bias), slope)
    return points.max(1).values


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float64, 1e-12), (torch.float32, 1e-4)])
@pytest.mark.parametrize(
    ("points", "widths", "slope"), [(200, (24, 40, 70), 0.01), (700, (64, 128, 128, 256), 0.01), (9, (5, 3), 0.0)]
)
def test_pooling_on_winners_keeps_values_and_second_derivatives(device, dtype, tolerance, points, widths, slope):
    torch.manual_seed(0)
    cloud = random(3, points, 3, device=device, dtype=dtype)
    layers = [
        (random(b, a, device=device, dtype=dtype), random(b, device=device, dtype=dtype))
        for a, b in pairwise((3, *widths))
    ]
    outcomes = []
    for pool in (max_pooled, dense_pooled):
        pooled = pool(cloud, layers, slope)
        (gradient,) = torch.autograd.grad(pooled.square().sum(), cloud, create_graph=True)
        outcomes.append(
            [pooled, gradient, *torch.autograd.grad(gradient.square().sum(), [t for layer in layers for t in layer])]
        )
    assert max(relative(*pair) for pair in zip(*outcomes)) < tolerance


def test_a_bfloat16_search_picks_near_ties_only(monkeypatch):
    monkeypatch.setenv("PT2PC_BFLOAT16", "1")
    torch.manual_seed(0)
    like = {"device": "cpu", "dtype": torch.float32}
    cloud, layers = (
        random(2, 300, 3, **like),
        [(random(b, a, **like), random(b, **like)) for a, b in pairwise((3, 32, 32, 64))],
    )
    assert relative(max_pooled(cloud, layers, 0.01), dense_pooled(cloud, layers, 0.01)) < 5e-3


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float64, 1e-12), (torch.float32, 1e-5)])
@pytest.mark.parametrize("points", [1, 100, 2500])
def test_decoding_along_a_tour_is_the_dense_decoder(device, dtype, tolerance, points):
    torch.manual_seed(0)
    like = {"device": device, "dtype": dtype}
    leaves, cube = random(4, 50, **like), cube_points(points, 0).to(**like)
    weights = CubeWeights(
        random(50, 3, **like), random(50, 50, **like), random(50, **like), random(3, 50, **like), random(3, **like)
    )
    fast, dense = decode_cube(leaves, cube, weights), decode_dense(leaves[:, None], cube, weights)
    assert relative(fast, dense) < tolerance
    gradients = (torch.autograd.grad(parts[:, ::7].square().sum(), [leaves, *weights]) for parts in (fast, dense))
    assert max(relative(*pair) for pair in zip(*gradients)) < 10 * tolerance

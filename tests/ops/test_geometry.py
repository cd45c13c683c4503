import json

import numpy as np
import ot
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from pt2pc_ray import InputError, ops
from pt2pc_ray.ops import neighbours
from pt2pc_ray.ops.farthest import farthest_ragged
from tests.plain.pt2pc import farthest
from tests.support.reference import reference, sample_clouds


def cloud(seed, n, kind="normal"):
    rng = np.random.default_rng(seed)
    made = {
        "normal": lambda: rng.normal(size=(n, 3)),
        "lattice": lambda: rng.integers(3, size=(n, 3)) / 2,  # ties and repeats everywhere
        "line": lambda: rng.random((n, 1)) * [1, 0, 0],
        "point": lambda: np.ones((n, 3)),
        "far": lambda: 1000 + rng.normal(size=(n, 3)),
    }[kind]()
    return made.astype(np.float32)


KINDS = ["normal", "lattice", "line", "point", "far"]


@pytest.mark.parametrize("kind", KINDS)
def test_farthest_points_of_ragged_clouds_are_the_plain_ones(device, kind):
    clouds = [cloud(n, n, kind) for n in (1, 33, 150)]
    found = farthest_ragged(torch.tensor(np.concatenate(clouds), device=device), np.array([0, 1, 34, 184]), 40)
    assert found.tolist() == [farthest(points, 40).tolist() for points in clouds]


@pytest.mark.parametrize("kind", KINDS)
def test_chamfer_is_its_definition(device, kind):
    a, b = cloud(0, 70, kind), cloud(1, 131, kind)
    squared = cdist(a, b, "sqeuclidean")
    found = ops.chamfer(torch.tensor(a, device=device), torch.tensor(b, device=device))
    assert float(found) == pytest.approx(squared.min(0).mean() + squared.min(1).mean(), rel=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_emd_is_within_its_certificate(device, kind):
    a, b = cloud(0, 24, kind), cloud(1, 24, kind)
    exact = ot.emd2([], [], cdist(a, b))
    assert ops.emd(a, b, exact=True) == pytest.approx(exact, rel=1e-6)
    assert (
        exact * (1 - 1e-5)
        <= float(ops.emd(torch.tensor(a, device=device), torch.tensor(b, device=device)))
        <= exact * 1.01
    )


@given(st.integers(0, 999), st.integers(1, 300), st.sampled_from(KINDS), st.sampled_from(KINDS))
def test_the_cpu_kernels_on_any_size(seed, n, first, second):
    a, b = cloud(seed, n, first), cloud(seed + 1, n, second)
    distances = cdist(a, b)
    exact = ot.emd2([], [], distances)
    assert exact * (1 - 1e-5) <= ops.emd(a, b) <= exact * 1.01 + 1e-9
    assert ops.chamfer(a, b) == pytest.approx((distances**2).min(0).mean() + (distances**2).min(1).mean(), rel=1e-5)
    assert ops.farthest_points(a, 20).tolist() == farthest(a, 20).tolist()


def test_emd_of_a_translate_is_the_shift_and_of_a_shuffle_is_zero():
    a = cloud(0, 500)
    assert ops.emd(a, a + np.float32([0.3, 0, 0.4])) == pytest.approx(0.5, rel=0.01)
    assert ops.emd(a, a[::-1]) == 0


def test_conformance_distances():
    expected, clouds = json.loads(reference("conformance/metrics.json").read_text()), sample_clouds()
    assert ops.chamfer(clouds[:-1], clouds[1:]) == pytest.approx(expected["chamfer_to_next"], rel=1e-5)
    assert ops.emd(clouds[:-1], clouds[1:]) == pytest.approx(expected["emd_to_next"], rel=0.003)
    assert ops.emd(clouds[0], clouds[1], exact=True) == pytest.approx(expected["emd_to_next"][0], rel=1e-6)


def test_chamfer_gives_gradients():
    a, b = (torch.tensor(cloud(n, 9)).double().requires_grad_() for n in range(2))
    assert torch.autograd.gradcheck(ops.chamfer, (a, b))


def test_arrays_and_tensors_single_or_batched():
    a = cloud(0, 50)
    assert ops.farthest_points(a.tolist(), 5).shape == (5,)
    assert isinstance(ops.farthest_points(torch.tensor(a)[None], 5), torch.Tensor)
    assert ops.chamfer(a, np.stack([a, a + 1])).shape == (2,)


@pytest.mark.parametrize(
    ("a", "message"),
    [
        (np.zeros((5, 2)), r"\[points, 3\]"),
        (np.full((5, 3), np.nan), "NaN"),
        (np.zeros((0, 3)), "should be"),
        (np.zeros((4, 3)), "equal size"),
    ],
)
def test_bad_clouds_are_named(a, message):
    with pytest.raises(InputError, match=message):
        ops.emd(a, np.zeros((5, 3)))


def test_neighbours(device):
    points = torch.tensor(cloud(0, 60), device=device)[None]
    distances = cdist(*[points[0].cpu()] * 2)
    assert neighbours.k_nearest(points, points, 5, skip_self=True)[0].tolist() == distances.argsort()[:, 1:6].tolist()
    for row, found in zip(distances, neighbours.within_radius(points, points, 0.7, 4)[0].tolist()):
        inside = np.flatnonzero(row <= 0.7)[:4].tolist()
        assert found == inside + inside[:1] * (4 - len(inside))

"""Each metric against its definition, and against the faults that other implementations have had."""

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st

from pt2pc_ray import InputError, PartTree, metrics, ops
from pt2pc_ray.metrics.nearest import Cloud, lower_bounds


def clouds(n, seed, points=40):
    rng = np.random.default_rng(seed)
    return (rng.normal(size=(n, points, 3)) * rng.uniform(0.2, 1, (n, 1, 3)) + rng.normal(size=(n, 1, 3)) / 3).astype(
        np.float32
    )


def matrix(kind, rows, columns):
    return np.array(
        [ops.chamfer(row, columns) if kind == "chamfer" else ops.emd(row, columns, exact=True) for row in rows]
    )


@pytest.mark.parametrize(("kind", "tolerance"), [("chamfer", 1e-5), ("exact_emd", 1e-5), ("emd", 0.01)])
def test_mmd_and_cov_on_sets_of_unequal_size(kind, tolerance):
    samples, references = clouds(7, 0), clouds(12, 1)
    distances, scores = matrix(kind, samples, references), metrics.set_scores(samples, references, kind)
    assert scores.mmd == pytest.approx(distances.min(0).mean(), rel=tolerance)
    assert scores.cov == len(set(distances.argmin(1))) / 12
    assert scores.nna is None


@given(st.integers(0, 999), st.sampled_from(["chamfer", "exact_emd"]))
def test_pruning_never_changes_1nna(seed, kind):
    both = clouds(10, seed)
    distances = matrix(kind, both, both) + np.diag(np.full(10, np.inf))
    assert metrics.set_scores(both[:5], both[5:], kind).nna == np.mean((distances.argmin(1) < 5) == (np.arange(10) < 5))


@given(st.integers(0, 999), st.integers(1, 130), st.sampled_from(["chamfer", "emd"]))
def test_bounds_are_below_distances(seed, points, kind):
    a, *others = some = clouds(4, seed, points)
    assert (lower_bounds(kind, Cloud(a), list(map(Cloud, others))) <= matrix(kind, [a], some[1:])[0]).all()


def test_a_generator_that_repeats_one_shape_covers_one_reference():
    references = clouds(8, 0)
    scores = metrics.set_scores([references[0] + 0.01] * 8, references)
    assert scores.cov == 1 / 8 and scores.nna >= 0.5


def test_copies_have_a_low_copy_ratio():
    training, held_out = clouds(30, 0), clouds(20, 1)
    assert metrics.copy_ratio(training[:20], held_out, training) == 0
    assert metrics.copy_ratio(held_out, held_out, training) == 1


def test_an_unknown_distance_is_an_error():
    with pytest.raises(InputError, match="Unknown distance"):
        metrics.set_scores(clouds(2, 0), clouds(2, 1), "approxmatch")


def test_frechet_is_the_usual_formula():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(200, 6)) @ rng.normal(size=(6, 6)), rng.normal(1, 2, size=(300, 6))
    first, second = np.cov(a.T), np.cov(b.T)
    expected = np.square(a.mean(0) - b.mean(0)).sum() + np.trace(
        first + second - 2 * scipy.linalg.sqrtm(first @ second).real
    )
    assert metrics.frechet_distance(a, b) == pytest.approx(expected, rel=1e-8)


def test_frechet_stays_real_with_few_samples_and_constant_features():
    few = np.random.default_rng(0).normal(size=(5, 64))
    assert metrics.frechet_distance(few, few) == pytest.approx(0, abs=1e-9)
    assert metrics.frechet_distance(few, few + 0.5) == pytest.approx(16)
    assert metrics.frechet_distance(np.ones((9, 4)), np.zeros((3, 4))) == pytest.approx(4)


def test_jsd_is_in_bits_and_reports_points_outside_its_grid():
    here = np.full((1, 10, 3), 5.0)
    assert metrics.jsd(here, here).value == 0
    assert metrics.jsd(-here, here).value == pytest.approx(1)
    assert metrics.jsd(np.concatenate([here, here * 3]), here).outside == 0.5


TREE = PartTree.parse("c(arm(a, b)*2, arm(a), leg*2)")


def shape(*places):
    return clouds(1, 0)[0] * 0.01 + np.float32(places)[:, None, None] * np.float32([1, 0, 0])


def test_only_identical_siblings_may_swap_and_they_move_together():
    def distance(*places):
        return metrics.part_distance(TREE, shape(0, 1, 2, 3, 4, 5, 6), shape(*places), "exact_emd") * 7

    assert distance(2, 3, 0, 1, 4, 6, 5) == pytest.approx(0, abs=1e-5)
    assert distance(2, 1, 0, 3, 4, 5, 6) == pytest.approx(4, rel=1e-4)  # the two a's can't swap alone
    assert distance(4, 1, 2, 3, 0, 5, 6) == pytest.approx(8, rel=1e-4)  # nor with the other kind of arm


def test_coverage_and_diversity_are_equations_12_and_14():
    real, made = clouds(14, 0).reshape(2, 7, 40, 3), clouds(35, 1).reshape(5, 7, 40, 3)
    between = np.array([[metrics.part_distance(TREE, a, b) for b in made] for a in [*real, *made]])
    assert metrics.part_coverage(TREE, real, made) == pytest.approx(between[:2].min(1).mean())
    assert metrics.part_diversity(TREE, made) == pytest.approx(between[2:].mean(), rel=0.005)
    real, made = real[:, 0], made[:, 0]
    assert metrics.shape_coverage(real, made, "exact_emd") == pytest.approx(matrix("emd", real, made).min(1).mean())
    assert metrics.shape_diversity(made, "exact_emd") == pytest.approx(matrix("emd", made, made).mean())


def test_placement_matches_parts_and_spread_does_not():
    a, b = shape(0, 1, 2, 3, 4, 5, 6), shape(0, 1, 2, 3, 4.7, 6, 5)
    assert metrics.placement_error(TREE, a, b) == pytest.approx(0.1, rel=1e-4)
    assert metrics.spread(a, b) == pytest.approx(2.7 / 7, rel=1e-4)

"""FPD under the default network measures something."""

import numpy as np
import pytest

import pt2pc_ray as pt
from pt2pc_ray.evaluation.validation import features
from tests.support.here import train_here


def without_parts(shape, share, rng):
    kept = shape.parts[rng.random(len(shape.parts)) >= share]
    union = (kept if len(kept) else shape.parts[:1]).reshape(-1, 3)
    return union[pt.ops.farthest_points(union, 2048)]


@pytest.mark.slow
def test_fpd_rises_with_noise_with_dropped_parts_and_with_collapse(real_chairs, tmp_path):
    network, rng = pt.load(train_here(real_chairs, tmp_path, model="pointnet")).network, np.random.default_rng(0)
    # Two random halves: the splits differ by design, since they share no tree.
    shapes = list(real_chairs.read(id for ids in real_chairs.manifest.splits.values() for id in ids))
    real, others = features(network, np.stack([shape.points for shape in shapes[::2]])), shapes[1::2]
    clouds = np.stack([shape.points for shape in others])
    harms = {
        "noise": (
            clouds + np.float32(s) * rng.standard_normal(clouds.shape, np.float32) for s in (0, 0.02, 0.04, 0.08)
        ),
        "dropped": (np.stack([without_parts(shape, share, rng) for shape in others]) for share in (0, 0.15, 0.3, 0.5)),
        "collapse": (np.resize(clouds[:kinds], clouds.shape) for kinds in (len(clouds), 50, 10, 2)),
    }
    for name, stages in harms.items():
        scores = [pt.metrics.frechet_distance(real, features(network, stage)) for stage in stages]
        print(name, np.round(scores, 2))
        assert scores == sorted(scores) and scores[-1] > 3 * scores[0], name

"""Conformance vectors and real PartNet shapes, which can't be shipped. PT2PC_REFERENCE names their folder."""

import json
import os
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import torch


def reference_folder():
    return Path(os.environ["PT2PC_REFERENCE"]).resolve() if os.environ.get("PT2PC_REFERENCE") else None


def reference(path=""):
    if not (folder := reference_folder()):
        pytest.skip("PT2PC_REFERENCE is unset, so there are no conformance vectors or real shapes")
    return folder / path


@cache
def seeded_weights(network):
    """A state dict under the released names."""
    return {
        t["name"]: torch.from_numpy(
            (np.random.RandomState(t["seed"]).standard_normal(t["shape"]) * t["std"] + t["mean"]).astype("float32")
        )
        for t in json.loads(reference("conformance/weights.json").read_text())[network]
    }


def relative(found, expected):
    found, expected = (
        np.asarray(x.detach().cpu() if isinstance(x, torch.Tensor) else x, np.float64) for x in (found, expected)
    )
    return np.linalg.norm(found.reshape(expected.shape) - expected) / max(np.linalg.norm(expected), 1e-300)


def sample_clouds():
    return np.stack([np.load(reference(f"data/pt2pc_samples/data-{n}.npy")) for n in range(10)])

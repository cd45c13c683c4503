import os

import pytest
import torch

BACK_ENDS = (
    ["triton-interpreted"]
    if os.environ.get("TRITON_INTERPRET") == "1"
    else ["numba", "portable", "cuda", "triton-cuda"]
)


@pytest.fixture(params=BACK_ENDS)
def device(request, monkeypatch):
    """Runs a case on every back end."""
    if request.param.endswith("cuda") and not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    monkeypatch.setenv("PT2PC_KERNELS", {"numba": "", "cuda": ""}.get(request.param, request.param.split("-")[0]))
    monkeypatch.setenv("PT2PC_BFLOAT16", "0")
    return "cuda" if request.param.endswith("cuda") else "cpu"

import pytest
import torch


@pytest.fixture(params=["numba", "portable", "cuda"])
def device(request, monkeypatch):
    """Runs a case on every back end."""
    if request.param.endswith("cuda") and not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    if request.param == "portable":
        monkeypatch.setenv("PT2PC_KERNELS", "portable")
    monkeypatch.setenv("PT2PC_BFLOAT16", "0")
    return "cuda" if request.param.endswith("cuda") else "cpu"

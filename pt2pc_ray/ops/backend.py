"""Which form of an op runs, and in what precision searches may run."""

import os
from functools import cache
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from pt2pc_ray.errors import InputError

Backend = Literal["numba", "triton", "portable"]


def backend(tensor: Tensor) -> Backend:
    """Numba on a CPU and the portable form elsewhere, unless PT2PC_KERNELS names `portable` or `triton`."""
    asked = os.environ.get("PT2PC_KERNELS", "")
    if asked not in ("", "portable", "triton"):
        raise InputError(f"PT2PC_KERNELS is '{asked}'; it can be portable or triton.")
    interpreted = os.environ.get("TRITON_INTERPRET") == "1"
    if asked == "triton" and tensor.dtype == torch.float32 and (tensor.is_cuda or interpreted):
        return "triton"
    return "numba" if tensor.is_cpu and asked != "portable" else "portable"


@cache
def _is_bfloat16_gpu(device_type: str) -> bool:
    return device_type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)


def search_dtype(tensor: Tensor) -> torch.dtype:
    """bfloat16 on a GPU that multiplies in it; PT2PC_BFLOAT16=0 or 1 overrides that.

    On a CPU it gains little, and its near-ties spread the gradient over more points.
    """
    wanted = {"0": False, "1": True}.get(os.environ.get("PT2PC_BFLOAT16", ""), _is_bfloat16_gpu(tensor.device.type))
    return torch.bfloat16 if wanted and tensor.dtype == torch.float32 else tensor.dtype


def array(tensor: Tensor) -> np.ndarray:
    """A CPU tensor as Numba wants it."""
    return tensor.detach().contiguous().numpy()


def to_device(values: np.ndarray, device: torch.device) -> Tensor:
    """Through pinned memory on a GPU, so that the host doesn't wait for the card."""
    tensor = torch.from_numpy(np.require(values, requirements=["C", "W"]))
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


def as_clouds(points: Any, name: str) -> Tensor:
    """[batch, n, 3] floats from a user's array or tensor, single or batched."""
    clouds = points if isinstance(points, Tensor) else torch.from_numpy(np.require(points, requirements=["C", "W"]))
    if clouds.ndim not in (2, 3) or clouds.shape[-1] != 3 or clouds.numel() == 0:
        raise InputError(f"{name} should be [points, 3] or [batch, points, 3], not {list(clouds.shape)}.")
    clouds = clouds if clouds.dtype == torch.float64 else clouds.float()
    if not clouds.sum().isfinite():
        raise InputError(f"{name} has NaN or infinite coordinates.")
    return clouds if clouds.ndim == 3 else clouds[None]


def as_pairs(a: Any, b: Any) -> tuple[Tensor, Tensor]:
    """Two batches of equal length and type; a single cloud is paired with each of the other's."""
    first, second = as_clouds(a, "a"), as_clouds(b, "b")
    if len(first) != len(second) and 1 not in (len(first), len(second)):
        raise InputError(f"a has {len(first)} clouds and b has {len(second)}.")
    batch, dtype = max(len(first), len(second)), torch.promote_types(first.dtype, second.dtype)
    device = second.device if first.is_cpu else first.device
    return first.to(device, dtype).expand(batch, -1, -1), second.to(device, dtype).expand(batch, -1, -1)


def like(result: Tensor, *inputs: Any) -> Any:
    """Unbatched if every input was, and NumPy unless some input was a tensor."""
    result = result[0] if all(np.ndim(given) == 2 for given in inputs) else result
    return result if any(isinstance(given, Tensor) for given in inputs) else result.numpy()[()]

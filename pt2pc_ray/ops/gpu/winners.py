"""The pooled PointNet's last product and its argmax in one kernel, so that [points, channels] is never stored."""

import torch
import triton
import triton.language as tl
from torch import Tensor

_POINTS, _CHANNELS = 64, 64


@triton.jit
def winners_kernel(
    hidden: tl.tensor,
    weight: tl.tensor,
    out: tl.tensor,
    n: tl.tensor,
    width: tl.tensor,
    channels: tl.tensor,
    WIDTH: tl.constexpr,
    POINTS: tl.constexpr,
    CHANNELS: tl.constexpr,
) -> None:
    own = tl.program_id(0).to(tl.int64)
    c, k = tl.program_id(1) * CHANNELS + tl.arange(0, CHANNELS), tl.arange(0, WIDTH)
    w = tl.load(weight + c[None, :] * width + k[:, None], (c[None, :] < channels) & (k[:, None] < width), other=0)
    best, where = tl.full((CHANNELS,), float("-inf"), tl.float32), tl.zeros((CHANNELS,), tl.int32)
    for first in range(0, n, POINTS):
        p = first + tl.arange(0, POINTS)
        h = tl.load(
            hidden + (own * n + p[:, None]) * width + k[None, :], (p[:, None] < n) & (k[None, :] < width), other=0
        )
        values = tl.where(p[:, None] < n, tl.dot(h, w, input_precision="ieee"), float("-inf"))
        top = tl.max(values, 0)
        where, best = tl.where(top > best, first + tl.argmax(values, 0), where), tl.maximum(best, top)
    tl.store(out + own * channels + c, where, c < channels)


def last_layer_winners(hidden: Tensor, weight: Tensor) -> Tensor:
    """[sets, channels] for `hidden` [sets, n, width] and `weight` [channels, width]."""
    (sets, n, width), channels = hidden.shape, len(weight)
    out = torch.empty(sets, channels, dtype=torch.int32, device=hidden.device)
    winners_kernel[(sets, triton.cdiv(channels, _CHANNELS))](
        hidden.contiguous(), weight.contiguous(), out, n, width, channels,
        WIDTH=max(16, triton.next_power_of_2(width)), POINTS=_POINTS, CHANNELS=_CHANNELS,
    )  # fmt: skip
    return out

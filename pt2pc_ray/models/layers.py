"""Layers that several networks share. Features are always in the last axis."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional as F

from pt2pc_ray.ops.cube import SLOPE
from pt2pc_ray.ops.pooled import max_pooled


def lrelu(x: Tensor) -> Tensor:
    return F.leaky_relu(x, SLOPE)


def mlp(*widths: int) -> nn.Sequential:
    """Linear layers with a leaky ReLU between them, and none after the last."""
    layers = [layer for a, b in pairwise(widths) for layer in (nn.Linear(a, b), nn.LeakyReLU(SLOPE, inplace=True))]
    return nn.Sequential(*layers[:-1])


class Norm(nn.Module):
    """Batch norm over all axes but the last, then a leaky ReLU."""

    def __init__(self, width: int, slope: float = SLOPE) -> None:
        super().__init__()
        self.norm, self.slope = nn.BatchNorm1d(width), slope

    def forward(self, x: Tensor) -> Tensor:
        return F.leaky_relu_(self.norm(x.flatten(0, -2)), self.slope).view(x.shape)


class Unit(Norm):
    """A linear map, batch norm, then a leaky ReLU."""

    def __init__(self, inputs: int, outputs: int, slope: float = SLOPE) -> None:
        super().__init__(outputs, slope)
        self.linear = nn.Linear(inputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(self.linear(x))

    def folded(self) -> tuple[Tensor, Tensor]:
        """The weight and bias of the linear map and eval-mode batch norm together."""
        assert self.norm.running_var is not None and self.norm.running_mean is not None
        gain = self.norm.weight * (self.norm.running_var + self.norm.eps).rsqrt()
        return self.linear.weight * gain[:, None], (self.linear.bias - self.norm.running_mean) * gain + self.norm.bias


def units(*widths: int, slope: float = SLOPE) -> nn.Sequential:
    return nn.Sequential(*(Unit(a, b, slope) for a, b in pairwise(widths)))


class PointEncoder(nn.Module):
    """lrelu(head(max over points of a per-point MLP)), with no normalisation."""

    def __init__(self, widths: Sequence[int], outputs: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(a, b) for a, b in pairwise((3, *widths)))
        self.head = nn.Linear(widths[-1], outputs)

    def forward(self, points: Tensor) -> Tensor:  # [sets, n, 3]
        layers = [(layer.weight, layer.bias) for layer in self.layers if isinstance(layer, nn.Linear)]
        return lrelu(self.head(max_pooled(points, layers, SLOPE)))


def he_initialise(network: nn.Module) -> None:
    """Keeps the signal's scale through depth, which PyTorch's default doesn't. Output layers start small."""
    for layer in network.modules():
        if isinstance(layer, nn.Linear):
            nn.init.kaiming_normal_(layer.weight, SLOPE)
            if layer.out_features <= 3 or layer.out_features > 4096:
                layer.weight.data *= 0.1

"""The sizes of each family of networks. Defaults are the `paper` preset: the released networks."""

from typing import Annotated, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from pt2pc_ray.config.base import Settings

Widths = Annotated[tuple[PositiveInt, ...], Field(min_length=2)]


class TreeGanSizes(Settings):
    """PT2PC, its ablation and its two baselines."""

    feature_width: PositiveInt = 256
    """Width of the noise and of each node's feature."""
    live_noise: PositiveInt = 256
    """How many leading dimensions of the noise the generator reads."""
    tree_width: PositiveInt = 64
    """Width of a subtree's code."""
    decoder_width: PositiveInt = 1024
    """Width of the part decoder's two hidden layers."""
    whole_decoder: Widths = (512, 512, 512, 1024)
    """Hidden widths of B-Whole's generator."""
    critic_width: PositiveInt = 256
    """Width of the critic's part, node and shape features."""
    part_encoder: Widths = (64, 128, 128, 256)
    """Per-point widths of the critic's part encoder."""
    whole_encoder: Widths = (64, 128, 1024)
    """Per-point widths of the critic's whole-shape encoder."""
    part_points: int = Field(1000, ge=8, le=1000)
    """Points a part in training."""
    whole_points: int = Field(2048, ge=8, le=2048)
    """Points a whole shape in training."""


class PointNetSizes(Settings):
    """The FPD feature network."""

    encoder: Widths = (64, 64, 64, 128, 1024)
    """Per-point widths; the last is the feature's."""
    head: tuple[PositiveInt, PositiveInt] = (512, 256)
    """Hidden widths of the classifier."""
    points: int = Field(2048, ge=8, le=2048)
    """Points a shape in training."""


class HierInsSegSizes(Settings):
    """The hierarchical instance segmentation network."""

    points: int = Field(2048, ge=64, le=2048)
    """Points a shape that the network reads."""
    centres: tuple[PositiveInt, PositiveInt] = (512, 128)
    """Centres of the two set abstractions."""
    radii: tuple[PositiveFloat, PositiveFloat] = (0.2, 0.4)
    """Their radii."""
    neighbours: PositiveInt = 64
    """Points grouped around a centre."""
    abstraction: tuple[Widths, Widths, Widths] = ((64, 64, 128), (128, 128, 256), (256, 512, 1024))
    """Widths of the two set abstractions and the global one."""
    propagation: tuple[Widths, Widths, Widths] = ((256, 256), (256, 128), (128, 128, 128))
    """Widths of the three feature propagations."""
    mask_head: tuple[PositiveInt, ...] = (256, 256, 128)
    """Per-point widths before the mask logits."""
    confidence_head: Widths = (256, 256)
    """Hidden widths before the confidences."""


class PdgnSizes(Settings):
    """PDGN's generator and its four discriminators."""

    noise_width: PositiveInt = 128
    """Width of the noise."""
    noise_scale: PositiveFloat = 0.2
    """Standard deviation of the noise, in training and in sampling."""
    channels: int = Field(32, ge=2, multiple_of=2)
    """Channels entering the first block; each block doubles them."""
    seed_points: int = Field(128, ge=16, le=128)
    """Points entering the first block; each block doubles them."""
    k: int = Field(10, ge=2, multiple_of=2)
    """Neighbours a point, before interpolation doubles them."""
    global_width: PositiveInt = 512
    """Width of the global feature that the coordinate networks read."""
    coordinate_head: tuple[PositiveInt, PositiveInt] = (256, 64)
    """Hidden widths of the coordinate networks."""
    bilateral: tuple[PositiveInt, PositiveInt] = (16, 64)
    """Hidden widths of the bilateral weights."""
    encoders: tuple[Widths, Widths, Widths, Widths] = (
        (64, 128, 256), (64, 128, 256, 512), (64, 128, 256, 512), (64, 128, 256, 1024),
    )  # fmt: skip
    """Per-point widths of each discriminator."""
    heads: tuple[Widths, Widths, Widths, Widths] = ((128, 64), (256, 64), (256, 64), (512, 256, 64))
    """Hidden widths of each discriminator after pooling."""

    @model_validator(mode="after")
    def _enough_points(self) -> Self:
        if self.k >= self.seed_points:
            raise ValueError(f"k must be below seed_points ({self.seed_points}), got {self.k}.")
        return self

"""Presets and recipes as one table, and how they combine with a user's settings."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pt2pc_ray.config.base import Settings
from pt2pc_ray.config.sizes import HierInsSegSizes, PdgnSizes, PointNetSizes, TreeGanSizes
from pt2pc_ray.config.train import ADVERSARIAL, BUDGET, WARM, TrainConfig
from pt2pc_ray.errors import InputError, suggestion

Values = dict[str, Any]


@dataclass(frozen=True)
class Family:
    """A model's defaults: its presets over `TrainConfig`'s, and the fast recipe over those."""

    sizes: type[Settings] | None
    paper: Values
    small: Values
    fast: Values = field(default_factory=dict)
    unread: frozenset[str] = frozenset()  # setting one of these is an error


_TREE_PAPER: Values = {"steps": 200_000}
_TREE_SMALL: Values = {
    "steps": 4_000,
    "batch_size": 32,
    "network": {
        "feature_width": 192, "tree_width": 32, "decoder_width": 96, "whole_decoder": (256, 256, 256, 256),
        "critic_width": 128, "part_encoder": (32, 32, 64), "whole_encoder": (32, 32, 128),
        "part_points": 128, "whole_points": 512,
    },
}  # fmt: skip
_ADVERSARIAL_FAST: Values = {
    "he_init": True, "n_critic": 2, "rate": 3e-4, "critic_rate": 1e-3, "average": 0.99,
    "network": {"live_noise": 32},
}  # fmt: skip
_WARM_FAST: Values = _ADVERSARIAL_FAST | {
    "warm_share": 0.45, "rate": 1e-4, "critic_head_start": 100, "anchor": 10.0, "stretch": 0.1,
}  # fmt: skip
_PART_GAN = Family(TreeGanSizes, _TREE_PAPER, _TREE_SMALL, _WARM_FAST)
_BASELINE = Family(TreeGanSizes, _TREE_PAPER, _TREE_SMALL, _ADVERSARIAL_FAST, WARM)
_SUPERVISED = (ADVERSARIAL | WARM | {"validations"}) - {"rate"}

FAMILIES: dict[str, Family] = {
    "pt2pc": _PART_GAN,
    "pt2pc-struct-only": _PART_GAN,
    "b-part": _BASELINE,
    "b-whole": _BASELINE,
    "pdgn": Family(
        PdgnSizes,
        paper={"steps": 60_000, "batch_size": 35},
        small={
            "steps": 4_000,
            "batch_size": 8,
            "network": {
                "channels": 8, "seed_points": 32, "k": 4, "global_width": 64, "coordinate_head": (64, 32),
                "bilateral": (8, 16), "encoders": ((32, 64, 128),) * 4, "heads": ((128, 64),) * 4,
            },
        },
        fast={"rate": 1e-3, "critic_rate": 1e-3, "average": 0.99, "network": {"noise_width": 16}},
        unread=(ADVERSARIAL | WARM) - {"rate", "critic_rate"},
    ),
    "pointnet": Family(
        PointNetSizes,
        paper={"steps": 60_000, "batch_size": 32, "rate": 1e-3},
        small={
            "steps": 600, "batch_size": 32, "rate": 3e-3,
            "network": {"encoder": (32, 64, 256), "head": (128, 128), "points": 256},
        },
        unread=_SUPERVISED,
    ),
    "hierinsseg": Family(
        HierInsSegSizes,
        paper={"steps": 60_000, "batch_size": 32, "rate": 1e-3},
        small={
            "steps": 1_500, "batch_size": 16, "rate": 4e-3,
            "network": {
                "points": 512, "centres": (128, 32), "neighbours": 16,
                "abstraction": ((32, 32), (64, 64), (128, 256)),
                "propagation": ((128, 128), (128, 64), (64, 64)),
                "mask_head": (64,), "confidence_head": (256, 256),
            },
        },
        fast={"stretch": 0.2, "average": 0.99},
        unread=_SUPERVISED,
    ),
}  # fmt: skip
# A researcher's own objective: `network` is passed to it unchecked.
OWN = Family(None, paper={"steps": 1_000}, small={"steps": 1_000})


def layered(*layers: Mapping[str, Any]) -> Values:
    """Later layers win. `network` merges key by key, and a budget replaces the one beneath it."""
    merged: Values = {"network": {}}
    for layer in layers:
        if any(layer.get(key) is not None for key in BUDGET):
            merged |= dict.fromkeys(BUDGET)
        for key, value in layer.items():
            if key == "network" and isinstance(value, Mapping):
                merged["network"] = {**merged["network"], **value}
            elif key.startswith("network."):
                merged["network"] = {**merged["network"], key.removeprefix("network."): value}
            elif value is not None or key not in BUDGET:
                merged[key] = value
    return merged


def family_of(model: str) -> Family:
    if model not in FAMILIES:
        raise InputError(f"Unknown model '{model}'.{suggestion(model, FAMILIES)} Models: {', '.join(FAMILIES)}.")
    return FAMILIES[model]


def resolve(given: Mapping[str, Any], defaults: Mapping[str, Any] | None = None, own: bool = False) -> TrainConfig:
    """The full config: `given` over `defaults` over the recipe over the preset."""
    chosen = TrainConfig.checked(layered(defaults or {}, given), "Settings")
    if chosen.steps and chosen.minutes:
        raise InputError("Give a budget in --steps or in --minutes, not both.")
    family = OWN if own else family_of(chosen.model)
    preset = family.small if chosen.preset == "small" else family.paper
    beneath = layered(preset, family.fast if chosen.recipe == "fast" else {})
    standard = TrainConfig.checked(beneath, "Preset")
    for key in sorted(family.unread & set(given)):
        if getattr(chosen, key) != getattr(standard, key):
            raise InputError(f"'{key}' has no effect on the model {chosen.model}; leave it out.")
    values = layered(beneath, chosen.given())
    if family.sizes:
        values["network"] = family.sizes.checked(values["network"], "network").model_dump(mode="json")
    return TrainConfig.checked(values, "Settings")

"""The authors' released checkpoints, as runs."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from pt2pc_ray.config import limits
from pt2pc_ray.config.presets import resolve
from pt2pc_ray.data.manifest import DataFacts
from pt2pc_ray.errors import InputError
from pt2pc_ray.models.pdgn import Discriminator, PdgnGenerator
from pt2pc_ray.models.pointnet import PointNet
from pt2pc_ray.models.pt2pc import FullCritic, PartGenerator
from pt2pc_ray.runs import checkpoints
from pt2pc_ray.runs.checkpoints import Progress, Tensors
from pt2pc_ray.runs.manifest import RunManifest
from pt2pc_ray.store.location import Location, Place
from pt2pc_ray.store.manifest import require_empty
from pt2pc_ray.trees.labels import MAX_CHILDREN, read_label_list

# Patterns for the start of a released name, and what replaces them. The first that matches is used.
Rules = Mapping[str, str | Callable[[re.Match[str]], str]]


def _unit(prefix: str, index: str) -> str:
    """Released units are three entries of a Sequential: linear, batch norm, activation."""
    return f"{prefix}.{int(index) // 3}.{'norm' if int(index) % 3 else 'linear'}"


GENERATOR: Rules = {
    r"template_encoder\.template_children_encoder": "encoder.pool",
    r"(part_decoder\.)?base_pc": "cube",
    r"part_decoder\.mlp(\d)": r"part\1",
    r"mlp(\d)": lambda m: f"node_decoder.{2 * int(m[1]) - 2}",
}
CRITIC: Rules = {
    r"part_encoder\.conv(\d)": lambda m: f"part_encoder.layers.{int(m[1]) - 1}",
    r"pointnet_encoder\.conv(\d)": lambda m: f"whole_encoder.layers.{int(m[1]) - 1}",
    r"part_encoder\.fc": "part_encoder.head",
    r"pointnet_encoder\.mlp": "whole_encoder.head",
    r"children_encoder": "pool",
    r"mlp1": "struct_score",
    r"mlp2": "whole_score",
}
POINTNET: Rules = {
    r"conv(\d)": lambda m: f"encoder.{int(m[1]) - 1}.linear",
    r"bn([1-5])": lambda m: f"encoder.{int(m[1]) - 1}.norm",
    r"mlp([12])": lambda m: f"head.{int(m[1]) - 1}.linear",
    r"bn([67])": lambda m: f"head.{int(m[1]) - 6}.norm",
    r"mlp3": "out",
}
_BLOCK: Rules = {
    r"upsample_cov\.1|bn_uc": "out_norm.norm",
    r"fc\.(\d)": lambda m: _unit("overall", m[1]),
    r"g_fc\.0": "widen.linear",
    r"g_fc\.1": "widen.norm",
    r"conv2\.conv": "merge",
    r"conv2\.bn": "merge_norm.norm",
    r"inte_conv_hk\.0": "interpolate",
    r"inte_conv_hk\.1": "interpolate_norm.norm",
    r"conv_fea\.0": "bilateral.feature",
    r"conv_fea\.1": "bilateral.feature_norm.norm",
    r"conv_xyz\.0": "bilateral.position",
    r"conv_xyz\.1": "bilateral.position_norm.norm",
    r"conv_all\.(\d)": lambda m: _unit("bilateral.joint", m[1]),
}
PDGN: Rules = {
    r"fc1\.0": "seed.linear",
    r"fc1\.1": "seed.norm",
    r"mlp(\d)": lambda m: f"blocks.{int(m[1]) - 1}.coordinates",
    r"bilateral(\d)\.(?:upsample_cov\.(?:0\.)?(?!1))?(.*)": lambda m: f"blocks.{int(m[1]) - 1}.{rename(m[2], _BLOCK)}",
}
DISCRIMINATOR: Rules = {r"fc1\.(\d+)": lambda m: _unit("encoder", m[1]), r"mlp": "head"}


def rename(name: str, rules: Rules) -> str:
    name = name.removeprefix("module.")
    return next(
        (re.sub(pattern, new, name, count=1) for pattern, new in rules.items() if re.match(pattern, name)),
        name,
    )


def load_released(network: nn.Module, released: Any, rules: Rules, source: object) -> None:
    """Every tensor of `network` must be there, in its shape but for convolutions' trailing axes of 1."""
    if not isinstance(released, Mapping) or not all(isinstance(value, Tensor) for value in released.values()):
        raise InputError(f"{source}: expected a state dict of tensors.")
    own, names = network.state_dict(), {rename(str(name), rules): name for name in released}
    for name, original in names.items():
        tensor = released[original]
        if name not in own:
            raise InputError(f"{source}: the tensor '{original}' is not part of this network.")
        if tensor.squeeze().shape != own[name].squeeze().shape:
            raise InputError(f"{source}: '{original}' has the shape {list(tensor.shape)}, not {list(own[name].shape)}.")
        if not tensor.isfinite().all():
            raise InputError(f"{source}: '{original}' has NaN or infinite values.")
        own[name].copy_(tensor.reshape(own[name].shape))
    if missing := [name for name in own if name not in names and not name.endswith(("num_batches_tracked", "frame"))]:
        raise InputError(f"{source}: there is no tensor for '{'base_pc' if missing[0] == 'cube' else missing[0]}'.")


def _read(file: Path) -> dict[str, Any]:
    if not file.is_file():
        raise InputError(f"{file} is not a file.")
    limits.check_size(file, file.stat().st_size, limits.SHAPE_BYTES)
    try:
        content = torch.load(file, map_location="cpu", weights_only=True)
    except Exception as error:  # the loader raises whatever its parser met first
        objects = "Unsupported global" in str(error) or "Unsupported class" in str(error)
        cause = (
            "it holds Python objects besides tensors, which are never unpickled"
            if objects
            else "it is damaged, or not from torch.save"
        )
        raise InputError(f"{file} can't be imported: {cause}.") from None
    if not isinstance(content, dict):
        raise InputError(f"{file} is not a PT2PC, FPD PointNet or PDGN checkpoint.")
    return content


def _size(state: Any, ending: str, axis: int, source: Path) -> int:
    tensors = [v for k, v in state.items() if str(k).endswith(ending)] if isinstance(state, Mapping) else []
    if not tensors or not isinstance(tensors[0], Tensor) or tensors[0].ndim <= axis:
        raise InputError(f"{source}: there is no tensor '{ending}'.")
    return tensors[0].shape[axis]


def _pt2pc(content: dict[str, Any], file: Path, labels: Path | None) -> tuple[RunManifest, nn.Module, nn.Module | None]:
    if labels is None:
        raise InputError(f"{file} is a PT2PC checkpoint: give its category's label list with --labels.")
    state, paths = content["generator_state_dict"], read_label_list(labels)
    count = _size(state, "child_op.weight", 1, file) - _size(state, "second.weight", 0, file) - MAX_CHILDREN - 1
    if count not in (len(paths), listed := sum(map(bool, paths))):  # a list may skip an id
        raise InputError(
            f"{labels} has {listed} labels, and {file} was trained with {count}. Is it that category's list?"
        )
    manifest = _manifest("pt2pc", file, DataFacts(labels=paths[:count]))
    generator, critic = PartGenerator(manifest.config.network, manifest.data), None
    load_released(generator, state, GENERATOR, file)
    if "discriminator_state_dict" in content:
        critic = FullCritic(generator.sizes, generator.vocabulary)
        load_released(critic, content["discriminator_state_dict"], CRITIC, file)
    return manifest, generator, critic


def _pointnet(content: dict[str, Any], file: Path) -> tuple[RunManifest, nn.Module, nn.Module | None]:
    classes = [f"class_{n:02d}" for n in range(_size(content, "mlp3.weight", 0, file))]
    manifest = _manifest("pointnet", file, DataFacts(classes=classes))
    network = PointNet(manifest.config.network, manifest.data)
    load_released(network, content, POINTNET, file)
    return manifest, network, None


def _pdgn(content: dict[str, Any], file: Path) -> tuple[RunManifest, nn.Module, nn.Module | None]:
    manifest = _manifest("pdgn", file, DataFacts(), k=_size(content["G_model"], "conv2.conv.weight", 3, file) // 2)
    generator, critic = PdgnGenerator(manifest.config.network, manifest.data), None
    load_released(generator, content["G_model"], PDGN, file)
    if file.stem.endswith("_G") and (beside := file.with_stem(f"{file.stem[:-1]}D")).is_file():
        states = _read(beside)
        critic = nn.ModuleList(Discriminator(*w) for w in zip(generator.sizes.encoders, generator.sizes.heads))
        for n, discriminator in enumerate(critic, 1):
            load_released(discriminator, states.get(f"D_model{n}"), DISCRIMINATOR, f"{beside}, D_model{n}")
    return manifest, generator, critic


def _manifest(model: str, file: Path, facts: DataFacts, **sizes: int) -> RunManifest:
    config = resolve({"model": model, "preset": "paper", "recipe": "paper", "network": sizes})
    return RunManifest(config=config, imported_from=file.name, data=facts)


def import_checkpoint(file: Path, out: Place, labels: Path | None = None) -> RunManifest:
    folder, content = Location.of(out), _read(file := file.expanduser())
    require_empty(folder)
    if "generator_state_dict" in content:
        manifest, network, critic = _pt2pc(content, file, labels)
    elif labels:
        raise InputError(f"--labels is only for PT2PC checkpoints, and {file} is not one.")
    elif "G_model" in content:
        manifest, network, critic = _pdgn(content, file)
    elif any(str(name).endswith("conv5.weight") for name in content):
        manifest, network, critic = _pointnet(content, file)
    elif "D_model1" in content:
        raise InputError(f"{file} holds PDGN's discriminators. Import the _G.pth beside it, which brings these along.")
    else:
        raise InputError(f"{file} is not a PT2PC, FPD PointNet or PDGN checkpoint.")
    state: Tensors = {f"objective.critic.{k}": v for k, v in critic.state_dict().items()} if critic else {}
    checkpoints.save(folder, Progress(warm_end=0), network.state_dict(), state)
    manifest.write(folder)
    return manifest

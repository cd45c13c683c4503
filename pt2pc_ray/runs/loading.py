"""Opening a run."""

import torch

from pt2pc_ray.errors import InputError
from pt2pc_ray.models.base import Network
from pt2pc_ray.models.catalogue import NETWORKS
from pt2pc_ray.runs import checkpoints
from pt2pc_ray.runs.manifest import RunManifest, run_folder
from pt2pc_ray.runs.model import Model
from pt2pc_ray.store.location import Place


def pick_device(device: str) -> torch.device:
    if device.startswith("cuda") and not torch.cuda.is_available():
        raise InputError("--device cuda was asked for, and this machine has no usable GPU.")
    return torch.device(("cuda" if torch.cuda.is_available() else "cpu") if device == "auto" else device)


def load(run: Place, device: str = "auto", network: type[Network] | None = None) -> Model:
    """A run's latest weights, or those of a sweep's best trial. A model of your own needs its `network` class."""
    folder = run_folder(run)
    manifest = RunManifest.read(folder)
    if not (network := network or NETWORKS.get(manifest.config.model)):
        raise InputError(
            f"{folder} holds the model '{manifest.config.model}'. Open it with pt.load(run, network=ITS_CLASS)."
        )
    if not (checkpoint := checkpoints.latest(folder)):
        raise InputError(f"{folder} has no checkpoint yet. Run the same `pt2pc train` again to continue it.")
    with torch.random.fork_rng(devices=[]):  # initialising weights mustn't move the caller's random stream
        built = network(manifest.config.network, manifest.data)
    built.load_state_dict(checkpoint.tensors(checkpoints.WEIGHTS))
    built.to(pick_device(device)).eval().requires_grad_(False)
    return Model(folder, manifest, built, checkpoint.weights_hash, checkpoint.progress)

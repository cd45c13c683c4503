"""One training step of any objective, in one process or data-parallel; and the state behind it."""

import copy
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from pt2pc_ray.config.train import TrainConfig
from pt2pc_ray.data.manifest import DataFacts
from pt2pc_ray.data.shape import Shape
from pt2pc_ray.models.base import Network
from pt2pc_ray.ops.allocator import keep_freed_memory
from pt2pc_ray.runs.checkpoints import Progress, Tensors, under
from pt2pc_ray.training.batch import Batch, batch_rows, share
from pt2pc_ray.training.objective import Losses, Objective, Update
from pt2pc_ray.training.team import Team


class WholeLoss(nn.Module):
    """DDP allows one forward pass a backward pass, so the forward pass is the whole loss, penalty and all."""

    def __init__(self, update: Update) -> None:
        super().__init__()
        self.trained, self.losses = nn.ModuleList(update.modules), update.losses

    def forward(self, batch: Batch) -> Losses:
        return self.losses(batch)


class Learner:
    def __init__(self, kind: type[Objective], config: TrainConfig, facts: DataFacts, team: Team) -> None:
        self.config, self.facts, self.team = config, facts, team
        keep_freed_memory()
        torch.manual_seed(config.seed)
        self.objective = kind(config, facts).to(team.device)
        if team.size > 1 and team.device.type == "cuda":
            nn.SyncBatchNorm.convert_sync_batchnorm(self.objective)
        self.published = self.objective.network
        if config.average:
            self.published = copy.deepcopy(self.published).requires_grad_(False).eval()
        self.progress = Progress(warm_end=None if config.warm_share else 0)
        self.updates = self.objective.updates()
        self.losses = {name: self._parallel(WholeLoss(update)) for name, update in self.updates.items()}
        self.optimisers = {
            name: torch.optim.Adam(self.losses[name].parameters(), betas=update.betas, fused=True)
            for name, update in self.updates.items()
        }
        self._parameters = [parameter for parameter in self.objective.parameters() if parameter.requires_grad]
        self._trained = {name: set(loss.parameters()) for name, loss in self.losses.items()}
        self._averaged, self._latest = _floats(self.published), _floats(self.objective.network)
        self._logged: dict[str, list[Tensor]] = defaultdict(list)
        self.shard: list[Shape] = []

    def _parallel(self, loss: WholeLoss) -> nn.Module:
        if self.team.size == 1:
            return loss
        # Looking for unused parameters also stops DDP from reordering its buckets after the first step,
        # which would change the order of sums between a resumed run and an unbroken one.
        return DistributedDataParallel(loss, broadcast_buffers=False, find_unused_parameters=True)

    def hold(self, shard: Iterable[Shape]) -> None:
        self.shard = [self.objective.prepare(shape) for shape in shard]

    def step(self) -> None:
        config, progress, rank = self.config, self.progress, self.team.rank
        if progress.warm_end is None and progress.used(config) >= config.warm_share:
            progress.warm_end = progress.step
        torch.manual_seed(int(np.random.SeedSequence([config.seed, progress.step, rank]).generate_state(1)[0]))
        size = share(config.batch_size, self.team.size, rank)
        shapes = [self.shard[row] for row in batch_rows(len(self.shard), size, config.seed, progress.step, rank)]
        batch = Batch(shapes, self.facts, self._parameters[0].detach(), config.stretch)
        for name, rate in self.objective.schedule(progress).items():
            self.backward(name, batch)
            self.optimisers[name].param_groups[0]["lr"] = rate
            self.optimisers[name].step()
            if config.average and self.objective.network in self.updates[name].modules:
                decay = min(config.average, progress.step / (progress.step + 10))
                torch._foreach_lerp_(self._averaged, self._latest, 1 - decay)
        progress.step += 1

    def backward(self, name: str, batch: Batch) -> None:
        """Leaves the gradient of the mean loss over all workers' shapes in the update's parameters."""
        for parameter in self._parameters:
            parameter.grad = None
            parameter.requires_grad_(parameter in self._trained[name])
        losses = self.losses[name](batch)
        portion = len(batch) / self.config.batch_size
        (losses["loss"] * (portion * self.team.size)).backward()  # DDP divides by the workers
        for key, value in losses.items():
            self._logged[f"{name}/{key}"].append(value.detach() * portion)

    def take_means(self) -> dict[str, float]:
        """Each loss since the last call, over all workers. This is where the host waits for a GPU."""
        means = [float(torch.stack(values).mean()) for values in self._logged.values()]
        found = dict(zip(self._logged, self.team.total(means)))
        self._logged.clear()
        return found

    @contextmanager
    def sampling(self) -> Iterator[Network]:
        """The published network in eval mode."""
        was_training = self.published.training
        try:
            with torch.no_grad():
                yield self.published.eval()
        finally:
            self.published.train(was_training)

    def state(self) -> Tensors:
        """All but the published weights that resuming needs."""
        state = {f"objective.{key}": value for key, value in self.objective.state_dict().items()}
        for name, optimiser in self.optimisers.items():
            for index, moments in optimiser.state_dict()["state"].items():
                state |= {f"optimiser.{name}.{index}.{key}": value for key, value in moments.items()}
        return state

    def restore(self, weights: Tensors, state: Tensors, progress: Progress) -> None:
        self.published.load_state_dict(weights)
        self.objective.load_state_dict(under("objective", state))
        for name, optimiser in self.optimisers.items():
            moments: dict[int, Tensors] = defaultdict(dict)
            for key, value in under(f"optimiser.{name}", state).items():
                index, moment = key.split(".")
                moments[int(index)][moment] = value
            optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
        self.progress = progress

    def start_from(self, weights: Tensors, state: Tensors) -> None:
        """Another run's published weights, and whichever of its other modules this objective has."""
        known = self.objective.state_dict()
        fitting = {k: v for k, v in under("objective", state).items() if k in known and known[k].shape == v.shape}
        self.objective.load_state_dict(fitting, strict=False)
        self.objective.network.load_state_dict(weights)
        self.published.load_state_dict(weights)


def _floats(network: nn.Module) -> list[Tensor]:
    return [tensor for tensor in network.state_dict().values() if tensor.is_floating_point()]

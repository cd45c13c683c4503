"""From a user's request to a run that is ready to train, with every check that needs no cluster."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from pt2pc_ray.config.presets import FAMILIES, layered, resolve
from pt2pc_ray.config.train import BUDGET, OPERATIONAL, TrainConfig
from pt2pc_ray.data.dataset import Dataset
from pt2pc_ray.data.manifest import DataFacts
from pt2pc_ray.errors import InputError
from pt2pc_ray.models.base import Network
from pt2pc_ray.runs import checkpoints
from pt2pc_ray.runs.manifest import RunManifest
from pt2pc_ray.store.location import Location
from pt2pc_ray.store.manifest import differences
from pt2pc_ray.training.catalogue import OBJECTIVES
from pt2pc_ray.training.objective import Objective

Validator = Callable[[Network], dict[str, float]]


@dataclass(frozen=True)
class Request:
    """What a user asked for, before the cluster's defaults are known."""

    settings: Mapping[str, Any]
    start_from: Location | None = None
    objective: type[Objective] | None = None

    def config(self, **defaults: Any) -> TrainConfig:
        """A run that starts from another inherits its settings, but for the budget and the warm start."""
        given = dict(self.settings)
        if self.objective:
            name = self.objective.__name__.lower()
            if name in FAMILIES or given.setdefault("model", name) != name:
                raise InputError(
                    f"An objective of your own is named after its class: '{name}' must be new, and the only "
                    f"model given."
                )
        if not self.start_from:
            return resolve(given, defaults, own=bool(self.objective))
        parent = RunManifest.read(self.start_from).config
        inherited = parent.model_dump(exclude={*BUDGET, *OPERATIONAL, "warm_share"})
        if given.get("recipe", parent.recipe) != parent.recipe:  # the new recipe's rates, on the same network
            inherited = {key: inherited[key] for key in ("model", "preset", "network")} | {"anchor": 0}
        config = resolve(given, layered(defaults, inherited, {"warm_share": 0}), own=bool(self.objective))
        if config.preset != parent.preset:
            raise InputError(f"{self.start_from} has the {parent.preset} preset, and --from keeps a network's size.")
        return config

    def kind(self, config: TrainConfig) -> type[Objective]:
        return self.objective or OBJECTIVES[config.model]

    def manifest(self, config: TrainConfig, dataset: Dataset) -> RunManifest:
        facts = dataset.facts()
        if self.start_from:
            facts = _inheriting(facts, RunManifest.read(self.start_from).data, self.start_from)
        network = self.kind(config).network_type(config.network, facts)
        if self.start_from:
            _check_weights_fit(network, self.start_from)
        return RunManifest(config=config, started_from=self.start_from and str(self.start_from), data=facts)


def _inheriting(facts: DataFacts, parent: DataFacts, source: Location) -> DataFacts:
    """The parent's label ids, since its weights are arranged by them."""
    known = parent.fingerprints
    update: dict[str, Any] = {"fingerprints": None if known is None else sorted({*known, *(facts.fingerprints or [])})}
    if parent.labels and facts.labels:
        update |= {"labels": parent.labels, "max_children": parent.max_children}
        for tree in facts.trees:
            try:
                parent.vocabulary.check(tree)
            except InputError as error:
                raise InputError(f"{facts.location} doesn't fit {source}. {error}") from None
    return DataFacts(**facts.model_dump() | update)


def _check_weights_fit(network: Network, source: Location) -> None:
    if not (checkpoint := checkpoints.latest(source)):
        raise InputError(f"{source} has no checkpoint to start from.")
    theirs = {name: list(tensor.shape) for name, tensor in checkpoint.tensors(checkpoints.WEIGHTS).items()}
    if changed := differences(theirs, {name: list(tensor.shape) for name, tensor in network.state_dict().items()}):
        raise InputError(f"The weights of {source} don't fit this network: {changed[0]}.")


def check_workers(config: TrainConfig, kind: type[Objective], shapes: int) -> None:
    if config.workers * kind.least_batch > config.batch_size:
        raise InputError(
            f"A batch of {config.batch_size} can't feed {config.workers} workers: each needs at least "
            f"{kind.least_batch} of its shapes. Raise --batch-size, or lower --workers."
        )
    if config.workers > shapes:
        raise InputError(f"{config.workers} workers can't share {shapes} training shapes. Lower --workers.")


def is_finished(folder: Location, wanted: RunManifest, budget_given: bool) -> bool:
    """Whether `folder` already holds the whole of this run. One that can't be resumed as it is, is an error."""
    held = RunManifest.claim(folder)
    if not held or not (checkpoint := checkpoints.latest(folder, (checkpoints.WEIGHTS, checkpoints.STATE))):
        return False
    old, new = (
        m.config.model_dump(mode="json", exclude={*BUDGET, *OPERATIONAL}) | {"--from": m.started_from}
        for m in (held, wanted)
    )
    changed = differences(old, new)
    if held.data.content_hash != wanted.data.content_hash:
        changed.append(
            f"the data set was {held.data.location} ({held.data.content_hash}), now {wanted.data.location} "
            f"({wanted.data.content_hash})"
        )
    before, after = ({key: getattr(m.config, key) for key in BUDGET if getattr(m.config, key)} for m in (held, wanted))
    if any(after.get(key, float("inf") if budget_given else 0) < value for key, value in before.items()):
        changed.append(f"{'; '.join(differences(before, after))}, and a budget can only be raised")
    if changed:
        raise InputError(
            f"{folder} holds a run that differs: {'; '.join(changed[:6])}. Choose another --out, or use --from."
        )
    return checkpoint.progress.used(wanted.config) >= 1

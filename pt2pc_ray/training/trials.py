"""A sweep's trials as requests: what each trains, and which warm start it shares."""

from dataclasses import dataclass, replace
from typing import Any

from pt2pc_ray.config.presets import layered
from pt2pc_ray.config.train import ADVERSARIAL, TrainConfig
from pt2pc_ray.runs.manifest import Trial
from pt2pc_ray.store.location import Location
from pt2pc_ray.store.manifest import digest
from pt2pc_ray.training.planning import Request

VALIDATIONS = 4  # a trial's points on its curve, and ASHA's rungs


@dataclass(frozen=True)
class PlannedTrial:
    trial: Trial
    request: Request
    config: TrainConfig  # of its own run, which may be the adversarial phase alone
    whole: TrainConfig  # of a run that would repeat it from the start


def _budget(config: TrainConfig, share: float) -> dict[str, Any]:
    return (
        {"minutes": config.minutes * share} if config.minutes else {"steps": max(1, round((config.steps or 1) * share))}
    )


def plan_trials(
    base: Request, points: list[dict[str, Any]], defaults: dict[str, Any], folder: Location
) -> tuple[list[PlannedTrial], list[PlannedTrial]]:
    """The shared warm starts, and the trials."""
    warm_starts, trials = dict[str, PlannedTrial](), []
    for number, point in enumerate(points):
        request = replace(base, settings=layered(base.settings, point))
        whole = request.config(**defaults)
        config = whole.model_copy(update={"validations": whole.validations or VALIDATIONS})
        if 0 < whole.warm_share < 1:
            shared = whole.model_dump(mode="json", exclude=set(ADVERSARIAL))
            if (key := digest(shared)) not in warm_starts:
                alone = TrainConfig(**shared | _budget(whole, whole.warm_share) | {"warm_share": 1, "validations": 1})
                own = {name: value for name, value in point.items() if name not in ADVERSARIAL}
                warm_starts[key] = PlannedTrial(
                    Trial(folder=f"warm/{len(warm_starts):02d}", settings=own), request, alone, alone
                )
            request = replace(request, start_from=folder / warm_starts[key].trial.folder)
            config = config.model_copy(update=_budget(whole, 1 - whole.warm_share) | {"warm_share": 0.0})
        values = whole.model_dump(mode="json")
        settings = {
            name: values["network"][name[8:]] if name.startswith("network.") else values[name] for name in point
        }
        trials.append(PlannedTrial(Trial(folder=f"trials/{number:03d}", settings=settings), request, config, whole))
    return list(warm_starts.values()), trials

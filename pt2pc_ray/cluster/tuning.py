"""Ray Train runs as Ray Tune trials. What each came to is stored in its own folder, so none is ever redone."""

import os
import uuid
from collections.abc import Sequence
from typing import Any
from unittest import mock

from ray import tune
from ray.tune.schedulers import ASHAScheduler

from pt2pc_ray.cluster.fitting import WIND_DOWN_SECONDS
from pt2pc_ray.cluster.training import run_request
from pt2pc_ray.data.dataset import Dataset
from pt2pc_ray.errors import Diverged, InputError, RunError
from pt2pc_ray.render.terminal import Meter, meter, say
from pt2pc_ray.runs.history import read_history
from pt2pc_ray.runs.manifest import Trial
from pt2pc_ray.store.location import Location
from pt2pc_ray.training.loop import Report
from pt2pc_ray.training.planning import Validator
from pt2pc_ray.training.trials import PlannedTrial

DRIVER_CPU = 0.01  # a trial's driver only waits, and Tune won't take 0
_SETTLED = ("finished", "stopped", "diverged")  # a failed trial is tried again by the next command


def outcome(trial: Trial, sweep: Location) -> Trial:
    file = sweep / f"{trial.folder}.json"
    return Trial.model_validate_json(file.read()) if file.is_file() else trial


def _settle(trial: Trial, sweep: Location, status: str, message: str | None = None) -> None:
    (sweep / f"{trial.folder}.json").write(
        trial.model_copy(update={"status": status, "message": message}).model_dump_json()
    )


def _trial(
    point: dict[str, int],
    plans: Sequence[PlannedTrial],
    dataset: Dataset,
    sweep: Location,
    validator: Validator,
) -> None:
    os.environ["TUNE_FUNCTION_THREAD_TIMEOUT_S"] = str(WIND_DOWN_SECONDS + 5)  # when ASHA stops this trial
    plan = plans[point["number"]]
    folder, rungs = sweep / plan.trial.folder, plan.config.validations
    scores = [record["val/fpd"] for record in read_history(folder) if "val/fpd" in record]
    for rung, score in enumerate(scores, 1):  # so that ASHA remembers what an earlier command saw
        tune.report({"rung": rung, "fpd": score, "used": rung / rungs})
    if outcome(plan.trial, sweep).status in _SETTLED:
        return
    warnings: list[str] = []

    def pass_on(report: Report) -> None:
        warnings.extend(filter(None, [report.warning]))
        if report.saved and "val/fpd" in report.record and report.used < 1:
            tune.report({"rung": int(report.used * rungs), "fpd": report.record["val/fpd"], "used": report.used})
        elif not report.saved:
            tune.report({"used": report.used})

    try:
        run_request(plan.request, plan.config, dataset, folder, pass_on, validator)
        scored = "val/fpd" in read_history(folder)[-1]
        _settle(plan.trial, sweep, "finished" if scored else "failed", None if scored else " ".join(warnings[-1:]))
    except (InputError, RunError) as error:
        _settle(plan.trial, sweep, "diverged" if isinstance(error, Diverged) else "failed", str(error))


class _Watcher(tune.Callback):
    def __init__(self, plans: Sequence[PlannedTrial], sweep: Location, report: Meter) -> None:
        self.plans, self.sweep, self.report = plans, sweep, report
        self.used, self.ended = dict[int, float](), 0

    def __reduce__(self) -> tuple[Any, ...]:
        return tune.Callback, ()  # Tune pickles its callbacks for a restore that we never ask for

    def _show(self, number: int, used: float) -> None:
        self.used[number] = used
        self.report(sum(self.used.values()) / len(self.plans), f"{self.ended} of {len(self.plans)} trials ended")

    def on_trial_result(
        self, iteration: int, trials: list[Any], trial: Any, result: dict[str, Any], **info: Any
    ) -> None:
        self._show(trial.config["number"], min(result["used"], 0.99))

    def on_trial_complete(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        self._end(trial, "stopped", "stopped early by ASHA")

    def on_trial_error(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        self._end(trial, "failed", str(trial.get_error()))

    def _end(self, trial: Any, status: str, message: str) -> None:
        own = self.plans[trial.config["number"]].trial
        if outcome(own, self.sweep).status == "waiting":
            _settle(own, self.sweep, status, message)
        self.ended += 1
        say(f"{own.folder} {own.settings or ''}: {outcome(own, self.sweep).status}")
        self._show(trial.config["number"], 1)


def run_trials(
    title: str,
    plans: Sequence[PlannedTrial],
    dataset: Dataset,
    sweep: Location,
    validator: Validator,
    at_once: int,
    asha: bool,
) -> None:
    unsettled = [plan for plan in plans if outcome(plan.trial, sweep).status not in _SETTLED]
    if not unsettled:
        return
    for plan in unsettled:
        (sweep / f"{plan.trial.folder}.json").remove()
    plans = [plan for plan in plans if plan not in unsettled and asha] + unsettled
    trainable = tune.with_parameters(_trial, plans=plans, dataset=dataset, sweep=sweep, validator=validator)
    rungs = max(plan.config.validations for plan in plans)
    quiet = {
        f"TUNE_DISABLE_{name}": "1" for name in ("STRICT_METRIC_CHECKING", "SIGINT_HANDLER", "AUTO_CALLBACK_LOGGERS")
    }
    quiet["RAY_AIR_NEW_OUTPUT"] = "0"  # the new output prints its banner at any verbosity
    scratch = sweep / "ray"
    with meter(title) as report, mock.patch.dict(os.environ, quiet):
        tune.Tuner(
            tune.with_resources(trainable, {"CPU": DRIVER_CPU}),
            param_space={"number": tune.grid_search(list(range(len(plans))))},
            tune_config=tune.TuneConfig(
                scheduler=ASHAScheduler("rung", "fpd", "min", max_t=rungs + 1, reduction_factor=2) if asha else None,
                max_concurrent_trials=at_once,
            ),
            run_config=tune.RunConfig(
                name=uuid.uuid4().hex[:8], storage_path=scratch.path, storage_filesystem=scratch.fs, verbose=0,
                callbacks=[_Watcher(plans, sweep, report)],
            ),
        ).fit()  # fmt: skip
    scratch.remove()

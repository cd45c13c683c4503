"""`sweep`: trials over a grid or sampled ranges, ranked on the validation split."""

from dataclasses import replace
from typing import Any

import yaml

from pt2pc_ray.cluster import paths
from pt2pc_ray.cluster.desk import writing
from pt2pc_ray.cluster.resources import Cluster, require_shared
from pt2pc_ray.cluster.scorers import cache_folder, default_scorer, named_scorer
from pt2pc_ray.cluster.session import quiet_data, session
from pt2pc_ray.cluster.training import File, describe, fit_to_cluster, make_request, open_dataset
from pt2pc_ray.cluster.tuning import outcome, run_trials
from pt2pc_ray.config.files import read_settings
from pt2pc_ray.config.presets import layered
from pt2pc_ray.config.sweep import SweepConfig
from pt2pc_ray.config.train import BUDGET, OPERATIONAL, TrainConfig
from pt2pc_ray.data.dataset import Dataset
from pt2pc_ray.errors import InputError, RunError
from pt2pc_ray.evaluation.ranking import ranked, scored, show_ranking, write_ranking
from pt2pc_ray.evaluation.validation import FpdValidator
from pt2pc_ray.models.base import Generator
from pt2pc_ray.models.pointnet import PointNet
from pt2pc_ray.render.terminal import say
from pt2pc_ray.runs.manifest import SweepManifest
from pt2pc_ray.store.location import Location, Place
from pt2pc_ray.store.manifest import differences
from pt2pc_ray.training.objective import Objective
from pt2pc_ray.training.planning import Request, check_workers
from pt2pc_ray.training.trials import PlannedTrial, plan_trials

_MINUTES = {"small": 3, "paper": 120}  # a trial's default budget: equal steps would favour a low n_critic


def sweep(
    data: Place | Dataset | None = None,
    out: Place | None = None,
    *,
    config: File | None = None,
    start_from: Place | None = None,
    objective: type[Objective] | None = None,
    **settings: Any,
) -> SweepManifest:
    """Run, or resume, the sweep in `out`. `settings` are `SweepConfig`'s and `TrainConfig`'s; a list is an axis."""
    from_file = read_settings(config) if config else {}
    search = _search(from_file, config, settings)
    base = make_request(from_file, config, settings, start_from, objective)
    points = search.points(base.config().seed)
    for point in points:
        request = replace(base, settings=layered(base.settings, point))
        if not issubclass(request.kind(trial := request.config()).network_type, Generator):
            raise InputError(f"Sweeps rank by FPD, and the model {trial.model} generates nothing.")
    folder = paths.output(out or f"sweeps/{base.config().model}")
    held = SweepManifest.claim(folder)
    if data is not None:
        open_dataset(data, folder).ids("val")

    with session(), writing(folder):
        quiet_data()
        dataset = open_dataset(data, folder)
        require_shared(folder, dataset.folder)
        defaults = _defaults(base, dataset, held)
        base = replace(base, settings={**base.settings, "device": defaults.pop("device")})
        warm_starts, plans = plan_trials(base, points, defaults, folder)
        at_once = _concurrency(plans, dataset)
        scorer = (
            named_scorer("pointnet", search.pointnet)
            if search.pointnet
            else default_scorer("pointnet", dataset, cache_folder(dataset, None))
        )
        validator = FpdValidator(dataset, scorer.require(PointNet, "give FPD features"), search.score_samples)
        manifest = SweepManifest(request=_identity(base, plans, dataset, search, scorer.weights_hash))
        if held and (changed := differences(held.request, manifest.request)):
            raise InputError(
                f"{folder} holds a sweep that differs: {'; '.join(changed[:4])[:600]}. Choose another --out."
            )
        (held or manifest).write(folder)
        say(
            f"{len(plans)} trials, {at_once} at a time, after {len(warm_starts)} shared warm starts. "
            f"{describe(plans[0].whole)}"
        )
        run_trials("warm start", warm_starts, dataset, folder, validator, at_once, asha=False)
        manifest.references = [scored(outcome(plan.trial, folder), folder) for plan in warm_starts]
        broken = {folder / trial.folder: trial for trial in manifest.references if trial.status != "finished"}
        run_trials(
            "sweep",
            [p for p in plans if p.request.start_from not in broken],
            dataset,
            folder,
            validator,
            at_once,
            search.sampled,
        )
        _conclude(manifest, plans, broken, folder)
    return manifest


def _search(from_file: dict[str, Any], file: File | None, settings: dict[str, Any]) -> SweepConfig:
    """Takes the sweep's own settings, and every list of values, out of both sources."""
    merged: dict[str, Any] = {"space": {}}
    for values, source in ((from_file, file), (settings, "Settings")):
        own = {key: values.pop(key) for key in SweepConfig.model_fields if key in values}
        own = SweepConfig.checked(
            own | ({"pointnet": str(own["pointnet"])} if own.get("pointnet") else {}), source
        ).given()
        for key in values:
            merged["space"].pop(key, None)
        lists = {key: list(values.pop(key)) for key in list(values) if isinstance(values[key], list | tuple)}
        merged |= own | {"space": merged["space"] | own.get("space", {}) | lists}
    return SweepConfig.checked(merged, "Settings")


def _defaults(base: Request, dataset: Dataset, held: SweepManifest | None) -> dict[str, Any]:
    """A trial gets one worker, with one core or one GPU, so that trials rather than workers fill the cluster."""
    remembered = {"preset": held.request["settings"]["preset"]} if held else {}
    gpu = Cluster.now().device(base.config().device) == "cuda"
    fitted = fit_to_cluster(base, dataset, workers=1, cpus_per_worker=2 if gpu else 1, **remembered)
    budget = {} if any(base.settings.get(key) for key in BUDGET) else {"minutes": _MINUTES[fitted.preset]}
    return fitted.model_dump(include={"preset", "workers", "cpus_per_worker", "device"}) | budget


def _concurrency(plans: list[PlannedTrial], dataset: Dataset) -> int:
    """Trials at once. Their drivers take a sliver of a CPU, which leaves one whole slot unusable by workers."""
    cluster, at_once = Cluster.now(), len(plans)
    for plan in plans:
        config, gpu = plan.config, plan.config.device == "cuda"
        check_workers(config, plan.request.kind(config), len(dataset.ids("train")))
        real = cluster.room(config.cpus_per_worker, gpu, real=True)
        spare = cluster.less_a_slot().room(config.cpus_per_worker, gpu)
        if spare < config.workers:
            raise InputError(
                f"A trial needs {config.workers} x {config.cpus_per_worker} CPUs and a little more for its driver, "
                f"and the cluster has {cluster.cores}. Lower --workers or --cpus-per-worker."
            )
        at_once = min(at_once, max(1, min(real, spare) // config.workers))
    return at_once


def _identity(
    base: Request, plans: list[PlannedTrial], dataset: Dataset, search: SweepConfig, scorer: str
) -> dict[str, Any]:
    return {
        "data": dataset.manifest.content_hash,
        "--from": base.start_from and str(base.start_from),
        "pointnet": scorer,
        "score_samples": search.score_samples,
        "settings": plans[0].whole.model_dump(mode="json", exclude=set(OPERATIONAL)),
        "trials": {plan.trial.folder: plan.trial.settings for plan in plans},
    }


def _conclude(
    manifest: SweepManifest, plans: list[PlannedTrial], broken: dict[Location, Any], folder: Location
) -> None:
    trials = []
    for plan in plans:
        if plan.request.start_from and (warm := broken.get(plan.request.start_from)):
            trials.append(
                plan.trial.model_copy(update={"status": warm.status, "message": f"in its warm start: {warm.message}"})
            )
        else:
            trials.append(scored(outcome(plan.trial, folder), folder))
    manifest.trials = ranked(trials)
    if (first := manifest.trials[0]).status == "finished":
        manifest.best = first.folder
        best: TrainConfig = next(plan.whole for plan in plans if plan.trial.folder == first.folder)
        values = best.model_dump(mode="json", exclude=set(OPERATIONAL), exclude_none=True)
        (folder / "best.yaml").write(yaml.safe_dump(values, sort_keys=False, default_flow_style=None))
    write_ranking(manifest, folder)
    manifest.write(folder)
    show_ranking(manifest)
    if not manifest.best:
        raise RunError(f"Every trial failed. The first: {first.message}")
    say(f"The sweep is in {folder}: results.csv, heatmap.png, and best.yaml for `train --config`.")

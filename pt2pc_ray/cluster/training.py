"""`train`: a request, fitted to the cluster and run to its budget."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from pt2pc_ray.cluster import paths
from pt2pc_ray.cluster.desk import writing
from pt2pc_ray.cluster.fitting import fit
from pt2pc_ray.cluster.preparing import default_dataset
from pt2pc_ray.cluster.resources import Cluster, require_shared, wait_for_room
from pt2pc_ray.cluster.session import session
from pt2pc_ray.config.files import read_settings
from pt2pc_ray.config.presets import layered
from pt2pc_ray.config.train import BUDGET, TrainConfig
from pt2pc_ray.data.dataset import Dataset
from pt2pc_ray.errors import InputError
from pt2pc_ray.evaluation.validation import PlacementValidator
from pt2pc_ray.render.terminal import Meter, meter, say
from pt2pc_ray.runs.manifest import RunManifest, run_folder
from pt2pc_ray.store.location import Location, Place
from pt2pc_ray.training.loop import Job, Report
from pt2pc_ray.training.objective import Objective
from pt2pc_ray.training.planning import Request, Validator, check_workers, is_finished

File = str | os.PathLike[str]


def train(
    data: Place | Dataset | None = None,
    out: Place | None = None,
    *,
    config: File | None = None,
    start_from: Place | None = None,
    objective: type[Objective] | None = None,
    **settings: Any,
) -> Location:
    """Train, or resume, the run in `out`. `settings` are `TrainConfig`'s, and override the `config` file."""
    request = make_request(read_settings(config) if config else {}, config, settings, start_from, objective)
    folder = paths.output(out or f"runs/{request.config().model}")
    held = RunManifest.claim(folder)
    remembered = {"preset": held.config.preset} if held else {}
    with ExitStack() as stack:
        if data is None:
            stack.enter_context(session())
        dataset = open_dataset(data, folder)
        draft = request.config(**{"preset": "small", **remembered})
        if is_finished(folder, request.manifest(draft, dataset), _budget_given(request)):
            say(f"{folder} has already been trained to its budget; raise --steps or --minutes to go on.")
            return folder
        if "batch_size" in request.settings:
            check_workers(draft, request.kind(draft), len(dataset.ids("train")))
        stack.enter_context(session())
        fitted = fit_to_cluster(request, dataset, **remembered)
        say(describe(fitted))
        with meter("train") as report:
            validator = PlacementValidator(dataset) if fitted.validations else None
            run_request(request, fitted, dataset, folder, _showing(report), validator)
    say(f"The run is in {folder}")
    return folder


def make_request(
    from_file: dict[str, Any], file: File | None, settings: dict[str, Any], start_from: Place | None,
    objective: type[Objective] | None,
) -> Request:  # fmt: skip
    checked = TrainConfig.checked(layered(from_file), file).given()
    parent = run_folder(paths.existing(start_from)) if start_from else None
    request = Request(TrainConfig.checked(layered(checked, settings), "Settings").given(), parent, objective)
    request.config()
    return request


def open_dataset(data: Place | Dataset | None, beside: Location) -> Dataset:
    if data is None:
        return default_dataset(beside)
    return data if isinstance(data, Dataset) else Dataset(paths.existing(data))


def fit_to_cluster(request: Request, dataset: Dataset, **defaults: Any) -> TrainConfig:
    """With GPUs, the paper preset on a worker a GPU; without, the small one on one worker with all cores."""
    cluster, shapes = Cluster.now(), len(dataset.ids("train"))
    device = cluster.device(request.config().device)
    gpu = device == "cuda"
    defaults = {"preset": "paper" if gpu else "small", **defaults}
    draft = request.config(**defaults)
    kind = request.kind(draft)
    defaults.setdefault(
        "workers", max(1, min(cluster.gpus, draft.batch_size // kind.least_batch, shapes)) if gpu else 1
    )
    defaults.setdefault("cpus_per_worker", cluster.cpus_each(request.config(**defaults).workers, gpu))
    config = request.config(**defaults).model_copy(update={"device": device})
    check_workers(config, kind, shapes)
    wait_for_room(config.workers, config.cpus_per_worker, gpu, config.wait_seconds)
    return config


def describe(config: TrainConfig) -> str:
    budget = f"{config.minutes:g} min" if config.minutes else f"{config.steps:,} steps"
    return (
        f"Model {config.model}, preset {config.preset}, recipe {config.recipe}, {budget}, batch {config.batch_size}, "
        f"seed {config.seed}, device {config.device}, workers {config.workers}, cores each {config.cpus_per_worker}."
    )


def run_request(
    request: Request, config: TrainConfig, dataset: Dataset, folder: Location, on_report: Callable[[Report], None],
    validator: Validator | None,
) -> None:  # fmt: skip
    manifest = request.manifest(config, dataset)
    if folder == request.start_from:
        raise InputError("--from and --out name the same run. To go on with it, leave out --from.")
    with writing(folder) as desk:
        if not is_finished(folder, manifest, _budget_given(request)):
            require_shared(folder, dataset.folder, *filter(None, [request.start_from]))
            manifest.write(folder)
            fit(Job(folder, manifest, request.kind(config), validator), dataset, desk, on_report)


def _budget_given(request: Request) -> bool:
    return any(request.settings.get(key) for key in BUDGET)


def _showing(bar: Meter) -> Callable[[Report], None]:
    def show(report: Report) -> None:
        if report.warning:
            say(report.warning)
        if not report.saved:
            shown = (
                item
                for item in report.record.items()
                if item[0].endswith(("/loss", "/wasserstein")) or item[0].startswith("val/")
            )
            bar(
                report.used,
                ", ".join([f"step {report.record['step']:,}", *(f"{key} {value:.3g}" for key, value in shown)]),
            )

    return show

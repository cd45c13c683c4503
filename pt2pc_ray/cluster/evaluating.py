"""`evaluate`: scores for runs, files of samples or callables, on Ray actors."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pt2pc_ray.cluster import paths, pool
from pt2pc_ray.cluster.desk import writing
from pt2pc_ray.cluster.resources import Cluster, require_shared, wait_for_room
from pt2pc_ray.cluster.scorers import cache_folder, default_scorer, named_scorer
from pt2pc_ray.cluster.session import session
from pt2pc_ray.cluster.training import open_dataset
from pt2pc_ray.config.evaluate import EvaluateConfig
from pt2pc_ray.data.dataset import Dataset
from pt2pc_ray.errors import InputError
from pt2pc_ray.evaluation.assembly import Evaluation, check_entrants
from pt2pc_ray.evaluation.conditions import Conditions, ConditionsManifest
from pt2pc_ray.evaluation.entrants import (
    CallableEntrant,
    ConditionedFiles,
    Entrant,
    PlainFiles,
    RunEntrant,
    Sampler,
)
from pt2pc_ray.evaluation.plan import expected_seconds
from pt2pc_ray.evaluation.report import report_page, show_results
from pt2pc_ray.evaluation.results import Evaluating, Results
from pt2pc_ray.render.terminal import duration, meter, say
from pt2pc_ray.runs.loading import load
from pt2pc_ray.runs.manifest import RunManifest, SweepManifest
from pt2pc_ray.runs.model import Model
from pt2pc_ray.store.location import Location, Place
from pt2pc_ray.store.manifest import differences

Scored = Place | Model | Sampler


def evaluate(
    runs: Scored | Sequence[Scored] | Mapping[str, Scored],
    data: Place | Dataset | None = None,
    out: Place | None = None,
    **settings: Any,
) -> Results:
    """Write `results.json` and `report.html` in `out`. `settings` are `EvaluateConfig`'s.

    A run may also be a file or folder of samples, or a callable `(tree, seed) -> array`. A mapping names them.
    """
    for option in ("pointnet", "hierinsseg", "real_stats", "cache"):
        if settings.get(option):
            settings[option] = str(paths.existing(settings[option]))
    config = EvaluateConfig.checked(settings, "Settings")
    metrics = config.chosen()
    listed = (
        list(runs.values()) if isinstance(runs, Mapping) else list(runs) if isinstance(runs, list | tuple) else [runs]
    )
    if not listed:
        raise InputError("Name a run to evaluate, or a file of samples.")
    opened = [_opened(run) for run in listed]
    first = next((item.run for item in opened if isinstance(item, RunEntrant)), None)
    folder = paths.output(out or f"results/{getattr(opened[0], 'name', 'samples')}")
    if not Results.found_in(folder):
        Evaluating.claim(folder)
    if data is None and first and (data := first.manifest.data.location):
        synthetic = " (synthetic)" if Dataset(data).manifest.layout == "synthetic" else ""
        say(
            f"No --data was given, so this uses the data set that {first.folder.name} was trained on: "
            f"{data}{synthetic}."
        )
    dataset = open_dataset(data, folder)
    conditions = {str(split): Conditions(dataset.entries(split), config) for split in config.split}
    entrants = [
        item if isinstance(item, Entrant) else CallableEntrant(item, conditions[config.split[0]]) for item in opened
    ]
    _name(entrants, list(runs) if isinstance(runs, Mapping) else None)
    check_entrants(entrants, conditions)
    wanted = ["pointnet"] * ("fpd" in metrics) + ["hierinsseg"] * ("his" in metrics and bool(dataset.manifest.labels))
    scorers = {model: named_scorer(model, place) for model in wanted if (place := getattr(config, model))}
    cache = cache_folder(dataset, config.cache)

    with session(), writing(folder):
        actors, cpus, device = _actors(config)
        require_shared(
            folder,
            dataset.folder,
            *(Location.of(e.source) for e in entrants if e.model == "files" and e.source),
        )
        scorers |= {model: default_scorer(model, dataset, cache) for model in wanted if model not in scorers}
        evaluation = Evaluation(dataset, config, conditions, entrants, scorers, folder, cache)
        if not Results.found_in(folder):
            _score(evaluation, folder, actors, cpus, device)
    results = Results.read(folder)
    if changed := differences(results.request, evaluation.request):
        raise InputError(f"{folder} holds another evaluation: {'; '.join(changed[:4])}. Choose another --out.")
    show_results(results)
    say(f"The report is {folder / 'report.html'}")
    return results


def _opened(run: Any) -> Entrant | Sampler:
    if isinstance(run, Model):
        return RunEntrant(run)
    if callable(run):
        return run
    place = paths.existing(run)
    if RunManifest.found_in(place) or SweepManifest.found_in(place) or place.scheme or not place.exists():
        entrant = RunEntrant(load(place, "cpu"))
        entrant.name = place.name
        return entrant
    return ConditionedFiles(Path(place.path)) if ConditionsManifest.found_in(place) else PlainFiles(Path(place.path))


def _name(entrants: list[Entrant], names: list[Any] | None) -> None:
    """Given names, or their own; those that clash are numbered."""
    own = [str(name) for name in names or (entrant.name for entrant in entrants)]
    for n, (entrant, name) in enumerate(zip(entrants, own)):
        entrant.name = f"{name} ({n + 1})" if own.count(name) > 1 else name


def _actors(config: EvaluateConfig) -> tuple[int, int, str]:
    cluster = Cluster.now()
    gpu = (device := cluster.device(config.device)) == "cuda"
    actors = config.actors or max(1, cluster.gpus if gpu else cluster.cores)
    wait_for_room(actors, cpus := cluster.cpus_each(actors, gpu), gpu, 600)
    return actors, cpus, device


def _score(evaluation: Evaluation, folder: Location, actors: int, cpus: int, device: str) -> None:
    Evaluating().write(folder)
    costs = {piece: expected_seconds(evaluation.setup, piece) for piece in evaluation.unfinished()}
    total, done = sum(costs.values()), 0.0
    reused = len(evaluation.pieces) - len(costs)
    say(
        f"{len(costs):,} pieces to score ({reused:,} are done already) on {actors} {device} actors: expect "
        f"about {duration(total / actors + 10)}."
    )
    with meter("evaluate") as report:
        for count, (piece, result) in enumerate(pool.score(evaluation.setup, list(costs), actors, cpus, device), 1):
            evaluation.shelf.file(piece).write(result)
            done += costs[piece]
            report(done / total if count < len(costs) else 1, f"{count:,} of {len(costs):,} pieces")
    results = evaluation.results()
    (folder / "report.html").write(report_page(evaluation, results))
    results.write(folder)
    for leftover in (evaluation.shelf.pieces, folder / Evaluating.FILE):
        leftover.remove()

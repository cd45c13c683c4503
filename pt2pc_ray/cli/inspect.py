import json as json_format
from typing import Annotated, Any

from cyclopts import Parameter

from pt2pc_ray.cluster import paths
from pt2pc_ray.data.manifest import SPLITS, DatasetManifest, Preparing
from pt2pc_ray.errors import InputError
from pt2pc_ray.evaluation.results import Results
from pt2pc_ray.render.terminal import duration, say, show_table
from pt2pc_ray.runs import checkpoints
from pt2pc_ray.runs.manifest import RunManifest, SweepManifest
from pt2pc_ray.store.location import Location
from pt2pc_ray.trees.tree import PartTree

_SHOWN = 10


def command(
    path: Annotated[str, Parameter(help="A folder that pt2pc wrote, a tree's file, or a typed tree.")],
    *,
    json: Annotated[bool, Parameter(negative=(), help="Print everything, as JSON.")] = False,
) -> None:
    typed = path.rstrip().endswith((")", "}", "]")) and (len(path) > 200 or not paths.existing(path).exists())
    if typed or (place := paths.existing(path)).is_file():
        tree = PartTree.parse(path) if typed else PartTree.load(place.path)
        facts: dict[str, Any] = {
            "text": tree.text,
            "nodes": tree.size,
            "leaves": tree.leaf_paths,
            "tree": tree.to_json(),
        }
        say(json_format.dumps(facts, indent=1) if json else f"{tree}\n{tree.size} nodes, {tree.leaf_count} leaves")
        return
    for kind, show in (
        (DatasetManifest, show_dataset),
        (RunManifest, _show_run),
        (SweepManifest, _show_sweep),
        (Results, _show_results),
    ):
        if kind.found_in(place):
            manifest: Any = kind.read(place)
            facts = manifest.model_dump(mode="json")
            if kind is RunManifest and (checkpoint := checkpoints.latest(place)):
                facts["progress"] = checkpoint.progress.model_dump()
            return say(json_format.dumps(facts, indent=1)) if json else show(manifest, place)
    if Preparing.found_in(place):
        raise InputError(f"{place} is an unfinished data set. Run the same `pt2pc prepare` again to finish it.")
    raise InputError(
        f"{place} {'is not a data set, run, sweep or evaluation' if place.exists() else 'does not exist'}."
    )


def show_dataset(manifest: DatasetManifest, folder: Location) -> None:
    """The paper's Table 1, with the validation split."""
    say(f"Data set {folder}: {manifest.layout}, {len(manifest.labels)} labels, content hash {manifest.content_hash}")
    columns = [
        (what, split) for what in ("shapes", "trees")[: 1 + bool(manifest.labels)] for split in ("total", *SPLITS)
    ]
    show_table(
        ["category", *(what if split == "total" else split for what, split in columns)],
        (
            [name, *(f"{getattr(counts[split], what):,}" for what, split in columns)]
            for name, counts in manifest.counts.items()
        ),
    )
    if manifest.skipped:
        more = f" (the first {_SHOWN}; `inspect --json` has all)" if len(manifest.skipped) > _SHOWN else ""
        say(f"Skipped {len(manifest.skipped):,} shapes{more}:")
        say("\n".join(f"  {shape.id}: {shape.reason}" for shape in manifest.skipped[:_SHOWN]))


def _show_run(manifest: RunManifest, folder: Location) -> None:
    config, data = manifest.config, manifest.data
    say(f"Run {folder}: {config.model}, preset {config.preset}, recipe {config.recipe}")
    if manifest.imported_from:
        say(f"Imported from {manifest.imported_from}")
    elif checkpoint := checkpoints.latest(folder):
        done = checkpoint.progress
        say(
            f"Step {done.step:,} after {duration(done.seconds)}, {min(done.used(config), 1):.0%} of its "
            f"budget, on {data.location}"
        )
    else:
        say("No checkpoint yet")
    if data.labels:
        say("\nLabels:")
        say(
            "\n".join(
                "  " * (1 + path.count("/")) + path.rsplit("/", 1)[-1]
                for path in sorted(filter(None, data.labels), key=lambda p: p.split("/"))
            )
        )
    if data.tree_counts:
        say("\nCommonest trees, with their training shapes:")
        say("\n".join(f"{count:6}  {text}" for text, count in list(data.tree_counts.items())[:_SHOWN]))


def _show_sweep(manifest: SweepManifest, folder: Location) -> None:
    from pt2pc_ray.evaluation.ranking import show_ranking

    say(
        f"Sweep {folder}: {len(manifest.request['trials'])} trials, "
        f"{f'best {manifest.best}' if manifest.trials else 'unfinished'}"
    )
    if manifest.trials:
        show_ranking(manifest)


def _show_results(results: Results, folder: Location) -> None:
    from pt2pc_ray.evaluation.report import show_results

    show_results(results)

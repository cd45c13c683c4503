"""A sweep's outcome: trials ranked by validation FPD, as a table, a CSV and a chart."""

import csv
import io
import math

from pt2pc_ray.render.charts import sweep_chart
from pt2pc_ray.render.terminal import show_table
from pt2pc_ray.runs.history import read_history
from pt2pc_ray.runs.manifest import SweepManifest, Trial
from pt2pc_ray.store.location import Location


def scored(trial: Trial, sweep: Location) -> Trial:
    """The trial with what its run has logged."""
    records = [record for record in read_history(sweep / trial.folder) if "val/fpd" in record]
    update: dict[str, object] = {"curve": [(round(record["seconds"], 1), record["val/fpd"]) for record in records]}
    if records and trial.status in ("finished", "stopped"):
        update |= {
            "score": records[-1]["val/fpd"],
            "noise": records[-1]["val/fpd-noise"],
            "steps": int(records[-1]["step"]),
        }
    return trial.model_copy(update=update)


def ranked(trials: list[Trial]) -> list[Trial]:
    """Finished trials first, by score. One ties with the best if they differ by under two standard errors."""
    order = sorted(trials, key=lambda trial: (trial.status != "finished", trial.score is None, trial.score or 0))
    best, finished = (
        order[0],
        [trial for trial in order if trial.status == "finished" and trial.score is not None],
    )
    for trial in finished[1:]:
        trial.tied = (trial.score or 0) - (best.score or 0) < 2 * math.hypot(trial.noise or 0, best.noise or 0)
    return order


def _mark(trial: Trial, manifest: SweepManifest) -> str:
    return (
        "best"
        if trial.folder == manifest.best
        else "tie"
        if trial.tied
        else ""
        if trial.status == "finished"
        else trial.status
    )


def _text(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def _rows(manifest: SweepManifest) -> tuple[list[str], list[list[str]]]:
    keys, rows = list(manifest.trials[0].settings), []
    for trial in manifest.trials + manifest.references:
        note = trial.message or ("warm start alone" if trial in manifest.references else _mark(trial, manifest))
        values = [*map(trial.settings.get, keys), trial.score, trial.noise, trial.steps]
        rows.append([trial.folder, *("" if value is None else _text(value) for value in values), trial.status, note])
    return ["trial", *keys, "fpd", "noise", "steps", "status", "note"], rows


def show_ranking(manifest: SweepManifest) -> None:
    header, rows = _rows(manifest)
    show_table(header, ([*row[:-1], row[-1].split("\n")[0][:70]] for row in rows))


def write_ranking(manifest: SweepManifest, folder: Location) -> None:
    header, rows = _rows(manifest)
    text = io.StringIO()
    # A spreadsheet would run a cell that starts like a formula.
    csv.writer(text).writerows(
        [header, *([f"'{c}" if c.startswith(("=", "+", "-", "@")) else c for c in row] for row in rows)]
    )
    (folder / "results.csv").write(text.getvalue())
    cells = [(trial.settings, trial.score, _mark(trial, manifest)) for trial in manifest.trials]
    named = (
        (", ".join(f"{key} {_text(value)}" for key, value in t.settings.items()), t.curve) for t in manifest.trials
    )
    references = [trial.score for trial in manifest.references if trial.score is not None]
    (folder / "heatmap.png").write(sweep_chart(cells, {name: curve for name, curve in named if curve}, references))

"""Results for people: a table in the terminal, and one self-contained page."""

import base64
import json

from pt2pc_ray.config.evaluate import METRICS
from pt2pc_ray.evaluation.assembly import Evaluation
from pt2pc_ray.evaluation.entrants import RunEntrant
from pt2pc_ray.evaluation.results import Results, written
from pt2pc_ray.render.charts import training_curves
from pt2pc_ray.render.pages import render_page
from pt2pc_ray.render.terminal import say, show_table
from pt2pc_ray.runs.history import read_history


def _reasons(results: Results) -> list[str]:
    found: dict[tuple[str, str], dict[str, None]] = {}
    for entry in results.runs + results.real:
        for metric, reason in entry.absent.items():
            found.setdefault((entry.name, reason), {})[metric] = None
    return [f"{name} has no {', '.join(metrics)}: {reason}." for (name, reason), metrics in found.items()]


def show_results(results: Results) -> None:
    """A line a metric, since a terminal is narrow and runs are few."""
    for split in results.request["split"]:
        rows = results.rows(split)
        show_table(
            [f"{split} split", *(row.name for row in rows)],
            ([METRICS[m], *(row.shown(m) for row in rows)] for m in results.metrics),
        )
    for line in _reasons(results) + results.notes:
        say(line)


def report_page(evaluation: Evaluation, results: Results) -> str:
    def embedded(png: bytes) -> str:
        return "data:image/png;base64," + base64.b64encode(png).decode()

    rows = sorted((row for row in evaluation.rows if row.gallery), key=lambda row: (row.split, not row.is_real))
    histories = {e.name: read_history(e.run.folder) for e in evaluation.setup.entrants if isinstance(e, RunEntrant)}
    return render_page(
        "report.html",
        results=results,
        data=str(evaluation.dataset.folder),
        headings=METRICS,
        written=written,
        reasons=_reasons(results),
        segmented=evaluation.setup.hierinsseg is not None,
        galleries=[
            (
                "real" if row.is_real else row.entrant.name,
                row.split,
                embedded(evaluation.shelf.values(row.gallery).tobytes()),
            )
            for row in rows
        ],
        curves={name: embedded(training_curves(history)) for name, history in histories.items() if history},
        protocols=[
            (entry, json.dumps(entry.protocol, indent=1, ensure_ascii=False)) for entry in results.runs + results.real
        ],
    )

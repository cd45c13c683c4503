"""Training curves and sweep charts, as PNG."""

import io
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

_STYLE = {"axes.spines.top": False, "axes.spines.right": False, "font.size": 9, "text.parse_math": False}
Curve = Sequence[tuple[float, float]]


def _png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=110)
    return buffer.getvalue()


@rc_context(_STYLE)  # type: ignore[arg-type]
def training_curves(history: Sequence[Mapping[str, float]]) -> bytes:
    names = list(dict.fromkeys(key for record in history for key in record if key not in ("step", "seconds")))
    columns = min(5, len(names))
    rows = -(-len(names) // columns)
    figure = Figure((2.1 * columns, 1.8 * rows), layout="constrained")
    for n, name in enumerate(names, 1):
        points = [(record["step"], record[name]) for record in history if name in record]
        axes = figure.add_subplot(rows, columns, n, title=name, xlabel="step")
        axes.plot(*zip(*points), marker="." if len(points) < 10 else "", linewidth=1.2)
    return _png(figure)


@rc_context(_STYLE)  # type: ignore[arg-type]
def sweep_chart(
    cells: Sequence[tuple[Mapping[str, object], float | None, str]],
    curves: Mapping[str, Curve],
    references: Sequence[float],
) -> bytes:
    """A heat map over the first two swept settings, and each trial's score over time.

    A cell is a trial's settings, its score, and a mark. Where trials share a cell, the best one shows.
    """
    figure = Figure((11, 4.2), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=(1, 1.25))
    keys = [*list(cells[0][0])[:2], ""][:2]
    ticks = [sorted({_sortable(settings.get(key, "")) for settings, _, _ in cells}) for key in keys]
    grid = np.full([len(values) for values in ticks], np.nan)
    marks: dict[tuple[int, ...], str] = {}
    for settings, score, mark in sorted(cells, key=lambda cell: -np.inf if cell[1] is None else -cell[1]):
        place = tuple(values.index(_sortable(settings.get(key, ""))) for key, values in zip(keys, ticks))
        grid[place], marks[place] = (
            np.nan if score is None else score,
            mark if score is None else f"{score:.3g}\n{mark}".strip(),
        )
    image = left.imshow(grid, cmap="YlGnBu", aspect="auto")
    for (row, column), text in marks.items():
        dark = np.isfinite(grid[row, column]) and image.norm(grid[row, column]) > 0.6
        left.text(
            column,
            row,
            text,
            ha="center",
            va="center",
            color="white" if dark else "black",
            fontsize=10 if grid.size < 40 else 6,
        )
    left.set_yticks(range(len(ticks[0])), [label for _, label in ticks[0]])
    left.set_xticks(range(len(ticks[1])), [label for _, label in ticks[1]], rotation=90 if len(ticks[1]) > 8 else 0)
    left.set(ylabel=keys[0], xlabel=keys[1], title="Validation FPD (lower is better)")
    for name, curve in curves.items():
        right.plot(*zip(*curve), marker=".", label=name, linewidth=1.2)
    for n, score in enumerate(references):
        right.axhline(score, color="grey", linestyle="--", label=None if n else "warm start alone")
    right.set(xlabel="seconds of training", ylabel="validation FPD")
    if 0 < len(curves) <= 16:
        right.legend(frameon=False, fontsize=8, loc="center left", bbox_to_anchor=(1, 0.5))
    return _png(figure)


def _sortable(value: object) -> tuple[float, str]:
    return (value, f"{value:g}") if isinstance(value, int | float) else (0, str(value))

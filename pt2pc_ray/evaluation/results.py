"""What an evaluation writes: `results.json`."""

from typing import Any, ClassVar

import numpy as np
from pydantic import BaseModel, ConfigDict

from pt2pc_ray.config.evaluate import METRICS
from pt2pc_ray.store.manifest import Manifest


class Entry(BaseModel):
    """One run on one split."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    name: str
    model: str
    split: str
    metrics: dict[str, float] = {}
    """By their --metrics names. COV and 1-NNA are shares from 0 to 1."""
    intervals: dict[str, tuple[float, float]] = {}
    """95% bootstrap intervals, over trees or over shapes, for the metrics that are means."""
    absent: dict[str, str] = {}
    """The metrics that were asked for and can't be computed, with the reasons."""
    protocol: dict[str, Any] = {}

    def set_mean(self, metric: str, values: np.ndarray) -> None:
        self.metrics[metric] = float(values.mean())
        if len(values) > 1:
            rng = np.random.default_rng(0)
            low, high = np.quantile([rng.choice(values, len(values)).mean() for _ in range(1000)], [0.025, 0.975])
            self.intervals[metric] = float(low), float(high)

    def shown(self, metric: str) -> str:
        return written(metric, self.metrics[metric]) if metric in self.metrics else "–"


def written(metric: str, value: float) -> str:
    if metric.startswith(("cov-", "1nna-")):
        return f"{value:.1%}"
    return (
        f"{value:.4f}"
        if metric in ("mmd-cd", "jsd")
        else f"{value:.2f}"
        if metric in ("fpd", "copy-ratio")
        else f"{value:.3f}"
    )


class Results(Manifest):
    FILE: ClassVar[str] = "results.json"
    KIND: ClassVar[str] = "an evaluation"

    request: dict[str, Any]
    """The settings, and hashes of everything that was read."""
    runs: list[Entry]
    real: list[Entry]
    """For each split, real shapes in place of a generator; its HierInsSeg is the paper's GT row."""
    notes: list[str]
    seconds: dict[str, float]
    """Actor time for each kind of work, when it was done."""

    @property
    def metrics(self) -> list[str]:
        return [name for name in METRICS if name in self.request["metrics"]]

    def rows(self, split: str) -> list[Entry]:
        return [entry for entry in (*self.runs, *self.real) if entry.split == split]


class Evaluating(Manifest):
    """Marks an evaluation that is under way; removed once the results are there."""

    FILE: ClassVar[str] = "evaluating.json"
    KIND: ClassVar[str] = "an evaluation"

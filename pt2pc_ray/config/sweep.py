"""Which trials a sweep runs."""

import math
from itertools import product
from typing import Any, Self

import numpy as np
from pydantic import Field, PositiveInt, model_validator

from pt2pc_ray.config.base import Settings
from pt2pc_ray.errors import InputError


class Range(Settings):
    """Whole numbers if both ends are."""

    low: int | float
    high: int | float
    log: bool = False

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if not self.low < self.high or (self.log and self.low <= 0):
            raise ValueError("a range needs low < high, and low > 0 if it is logarithmic.")
        return self

    def draw(self, rng: np.random.Generator) -> float:
        whole = isinstance(self.low, int) and isinstance(self.high, int)
        low, high = self.low, self.high + whole
        value = math.exp(rng.uniform(math.log(low), math.log(high))) if self.log else rng.uniform(low, high)
        return int(value) if whole else float(f"{value:.3g}")


class SweepConfig(Settings):
    space: dict[str, Any] = Field(default_factory=dict)
    """For each config field, a list of values, or a range with `low`, `high` and perhaps `log`."""
    trials: PositiveInt | None = Field(None, le=10_000)
    """Draw this many trials, and stop poor ones early with ASHA. Without it, lists make a full grid."""
    pointnet: str | None = None
    """The run of the FPD network that ranks the trials. By default the data set's own small one."""
    score_samples: int = Field(500, ge=8, le=100_000)
    """Generated shapes for each validation FPD: 500."""

    def axes(self) -> dict[str, list[Any] | Range]:
        return {
            key: Range.checked(value, f"space.{key}")
            if isinstance(value, dict)
            else value
            if isinstance(value, list | tuple)
            else [value]  # type: ignore[misc]
            for key, value in self.space.items()
        }

    @property
    def sampled(self) -> bool:
        return self.trials is not None or any(isinstance(axis, Range) for axis in self.axes().values())

    def points(self, seed: int) -> list[dict[str, Any]]:
        axes, rng = self.axes(), np.random.default_rng(seed)
        if not axes or not all(axes.values()):
            raise InputError("Nothing to sweep: give values with --n-critic and --lambda-gp, or a `space` in --config.")
        if self.sampled:
            return [
                {
                    key: axis.draw(rng) if isinstance(axis, Range) else axis[rng.integers(len(axis))]
                    for key, axis in axes.items()
                }
                for _ in range(self.trials or 16)
            ]
        lists = [axis for axis in axes.values() if not isinstance(axis, Range)]
        if math.prod(map(len, lists)) > 10_000:
            raise InputError("The grid has over 10,000 cells. Draw from it with --trials.")
        return [dict(zip(axes, values)) for values in product(*lists)]

from typing import Annotated, Any

from cyclopts import Parameter

from pt2pc_ray.cli.options import FIELDS, ConfigFile, Data, StartFrom, given
from pt2pc_ray.config.sweep import SweepConfig
from pt2pc_ray.config.train import TrainConfig


class Options(TrainConfig, SweepConfig):
    n_critic: list[int] = []  # type: ignore[assignment]
    """The values of n_critic to try."""
    lambda_gp: list[float] = []  # type: ignore[assignment]
    """The weights of the gradient penalty to try."""
    space: Annotated[dict[str, Any], Parameter(parse=False)] = {}


def command(
    *,
    data: Data = None,
    out: Annotated[str | None, Parameter(help="The sweep's folder: sweeps/MODEL by default.")] = None,
    config: ConfigFile = None,
    start_from: StartFrom = None,
    settings: Annotated[Options | None, FIELDS] = None,
) -> None:
    from pt2pc_ray.cluster.sweeping import sweep

    sweep(data, out, config=config, start_from=start_from, **given(settings))

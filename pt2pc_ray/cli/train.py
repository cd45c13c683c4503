from typing import Annotated

from cyclopts import Parameter

from pt2pc_ray.cli.options import FIELDS, ConfigFile, Data, StartFrom, given
from pt2pc_ray.config.train import TrainConfig


def command(
    *,
    data: Data = None,
    out: Annotated[str | None, Parameter(help="The run's folder: runs/MODEL by default.")] = None,
    config: ConfigFile = None,
    start_from: StartFrom = None,
    settings: Annotated[TrainConfig | None, FIELDS] = None,
) -> None:
    from pt2pc_ray.cluster.training import train

    train(data, out, config=config, start_from=start_from, **given(settings))

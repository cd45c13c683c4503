from typing import Annotated

from cyclopts import Parameter

from pt2pc_ray.cli.options import FIELDS, given
from pt2pc_ray.config.evaluate import EvaluateConfig


def command(
    *runs: Annotated[str, Parameter(help="Runs, sweeps, or files or folders of samples.")],
    data: Annotated[str | None, Parameter(help="A prepared data set. By default, the first run's own.")] = None,
    out: Annotated[str | None, Parameter(help="The results' folder: results/RUN by default.")] = None,
    settings: Annotated[EvaluateConfig | None, FIELDS] = None,
) -> None:
    from pt2pc_ray.cluster.evaluating import evaluate

    evaluate(runs, data, out, **given(settings))

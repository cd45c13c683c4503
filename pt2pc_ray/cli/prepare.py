from typing import Annotated

from cyclopts import Parameter

from pt2pc_ray.cli.options import FIELDS, Out, given
from pt2pc_ray.config.prepare import PrepareConfig


def command(
    source: Annotated[str, Parameter(help="A folder or file of shapes, or the word `synthetic`.")],
    *,
    out: Out,
    workers: Annotated[int | None, Parameter(help="Readers at once: by default one a core.")] = None,
    settings: Annotated[PrepareConfig | None, FIELDS] = None,
) -> None:
    from pt2pc_ray.cli.inspect import show_dataset
    from pt2pc_ray.cluster.preparing import prepare

    dataset = prepare(source, out, workers, **given(settings))
    show_dataset(dataset.manifest, dataset.folder)

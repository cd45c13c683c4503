from typing import Annotated

from cyclopts import Parameter

from pt2pc_ray.cli.options import FIELDS, Out
from pt2pc_ray.config.evaluate import Protocol


def command(
    *,
    data: Annotated[str, Parameter(help="A prepared data set.")],
    out: Out,
    settings: Annotated[Protocol | None, FIELDS] = None,
) -> None:
    from pt2pc_ray.cluster import paths
    from pt2pc_ray.data.dataset import Dataset
    from pt2pc_ray.evaluation.conditions import export_conditions

    folder = paths.output(out)
    listed = export_conditions(Dataset(paths.existing(data)), settings or Protocol(), folder).conditions
    print(
        f"{folder / 'conditions.json'} lists {len(listed):,} trees and asks for "
        f"{sum(c['samples'] for c in listed):,} samples.\n"
        "Beside it, save each tree's as NAME.npy: [samples, points, 3], or [samples, leaves, points, 3] with parts.\n"
        "Then give that folder to `pt2pc evaluate`, with the same settings."
    )

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from pt2pc_ray.cli.options import Out


def command(
    checkpoint: Annotated[Path, Parameter(help="A PT2PC checkpoint, the FPD PointNet's model.t7, or PDGN's *_G.pth.")],
    *,
    out: Out,
    labels: Annotated[Path | None, Parameter(help="For PT2PC: the label list of its category.")] = None,
) -> None:
    from pt2pc_ray.cluster import paths
    from pt2pc_ray.runs.released import import_checkpoint

    manifest = import_checkpoint(checkpoint, folder := paths.output(out), labels)
    print(f"Imported a {manifest.config.model} model into {folder}")

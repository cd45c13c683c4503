from typing import Annotated, Literal

from cyclopts import Parameter

from pt2pc_ray.cli.generate import announced
from pt2pc_ray.cli.options import TREE_HELP, Run, Seed
from pt2pc_ray.errors import InputError

_MOST = 32  # rows or columns


def command(
    kind: Annotated[
        Literal["grid", "strip", "resolutions"],
        Parameter(help="Trees against noises; the way from one seed to another; or PDGN's four resolutions."),
    ],
    run: Run,
    *,
    out: Annotated[str, Parameter(help="A new PNG file.")],
    tree: Annotated[list[str] | None, Parameter(help=f"{TREE_HELP} A row each; by default the commonest.")] = None,
    n: Annotated[int, Parameter(name=["-n", "--n"], help="Noises, or steps of the strip.")] = 6,
    seed: Seed = 0,
    to_seed: Annotated[int | None, Parameter(help="Where the strip ends: by default the next seed.")] = None,
) -> None:
    from pt2pc_ray.cluster import paths
    from pt2pc_ray.models.pdgn import PdgnGenerator
    from pt2pc_ray.render.pictures import sheet
    from pt2pc_ray.runs import figures
    from pt2pc_ray.runs.loading import load
    from pt2pc_ray.trees.tree import PartTree

    if not 1 <= n <= _MOST or len(tree or ()) > _MOST:
        raise InputError(f"A figure has from 1 to {_MOST} rows and columns.")
    if to_seed is not None and kind != "strip":
        raise InputError("--to-seed is only for a strip.")
    model, file = load(paths.existing(run)), paths.output(out)
    if file.exists() or not file.name.lower().endswith(".png"):
        raise InputError(f"{file}: --out should name a .png file that doesn't exist yet.")
    trees = [announced(model, PartTree.of(text)) for text in tree or ()]
    if not trees and model.generator.conditional:
        trees = model.manifest.data.trees[: 4 if kind == "grid" else 1] or model.trees_for(None, 1, seed)
    if kind == "resolutions":
        file.write(figures.resolutions(model.require(PdgnGenerator, "show resolutions"), model.noise(n, seed)))
    elif kind == "strip":
        end = seed + 1 if to_seed is None else to_seed
        file.write(sheet([model.interpolate(own, seed, end, n).tiles() for own in trees or [None]]))  # type: ignore[list-item]
    elif trees:
        file.write(figures.grid(model.generator, trees, n, seed))
    else:
        raise InputError(f"{model.folder} holds a model that takes no tree, so it has no grid of trees.")
    print(f"Wrote {file}")

from itertools import chain
from typing import Annotated

from cyclopts import Parameter

from pt2pc_ray.cli.generate import Device, Format, Points, announced
from pt2pc_ray.cli.options import TREE_HELP, Count, Out, Run, Seed
from pt2pc_ray.errors import InputError


def command(
    run: Run,
    *,
    tree: Annotated[str, Parameter(help=TREE_HELP)],
    subtree: Annotated[str, Parameter(help="What to change: a label such as chair_back, or leg.2 for one of several.")],
    out: Out,
    seed: Seed = 0,
    index: Annotated[int, Parameter(help="Which of that seed's shapes to edit, as `generate` numbers them.")] = 0,
    n: Count = 7,
    from_seed: Annotated[
        int | None, Parameter(help="Take the subtree from this seed's shapes, in place of resampling it.")
    ] = None,
    format: Format = "npz",
    points: Points = None,
    device: Device = "auto",
) -> None:
    from pt2pc_ray.cluster import paths
    from pt2pc_ray.config import limits
    from pt2pc_ray.runs import export
    from pt2pc_ray.runs.loading import load
    from pt2pc_ray.trees.tree import PartTree

    limits.check_counts(n, points)
    if index < 0:
        raise InputError(f"--index counts from 0, and is {index}.")
    model, folder = load(paths.existing(run), device), paths.output(out)
    full = announced(model, PartTree.of(tree))
    original = model.generate(full, z=model.noise(1, seed, index), points=points)
    edit, edit_seed = (model.resample, seed) if from_seed is None else (model.graft, from_seed)
    edits = (edit(original, subtree, edit_seed, start) for start in range(n))
    first = next(edits)  # a model that can't be edited says so before anything is written
    export.claim(
        folder,
        model,
        tree=full.text,
        subtree=subtree,
        seed=seed,
        index=index,
        n=n,
        from_seed=from_seed,
        format=format,
        points=points,
    )
    export.write_shapes(folder, model, chain([original, first], edits), format)
    print(f"Wrote the original (shape 0) and {n:,} edits, sheet.png and view.html to {folder}")

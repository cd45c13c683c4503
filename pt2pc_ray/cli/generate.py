from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from pt2pc_ray.cli.options import TREE_HELP, Count, Out, Run, Seed

if TYPE_CHECKING:
    from pt2pc_ray.runs.model import Model
    from pt2pc_ray.trees.tree import PartTree

Format = Annotated[Literal["npz", "ply", "obj", "glb"], Parameter(help="Clouds (npz, ply) or meshes (obj, glb).")]
Points = Annotated[int | None, Parameter(help="Points a cloud: 2,048, or all that the model makes.")]
Device = Annotated[Literal["auto", "cpu", "cuda"], Parameter(help="Where to compute.")]


def command(
    run: Run,
    *,
    out: Out,
    tree: Annotated[str | None, Parameter(help=f"{TREE_HELP} By default, training trees drawn at random.")] = None,
    n: Count = 8,
    seed: Seed = 0,
    format: Format = "npz",
    points: Points = None,
    device: Device = "auto",
) -> None:
    from pt2pc_ray.cluster import paths
    from pt2pc_ray.config import limits
    from pt2pc_ray.trees.tree import PartTree

    limits.check_counts(n, points)
    typed = PartTree.of(tree) if tree is not None else None

    from pt2pc_ray.runs import export
    from pt2pc_ray.runs.loading import load

    model, folder = load(paths.existing(run), device), paths.output(out)
    full = announced(model, typed) if typed else None
    export.generate_to(folder, model, full, n, seed, format, points)
    print(f"Wrote {n:,} shapes, sheet.png and view.html to {folder}")


def announced(model: "Model", tree: "PartTree") -> "PartTree":
    """The full tree, printed with a note on whatever in it training never saw."""
    full = model.complete(tree)
    print(f"Tree: {full}")
    if unseen := model.usage.unseen(full):
        print(f"Note: no training shape has {'; '.join(unseen)}. The model is extrapolating.")
    return full

from typing import Annotated

from cyclopts import Parameter

TREES = (
    "chair(seat_single_surface, leg*4, back_surface_vertical_bar*3)",
    "chair(seat_single_surface, leg*4, bar_stretcher*2, back_surface_horizontal_bar*2, "
    "back_frame_vertical_bar*2, back_frame_horizontal_bar)",
    "chair(seat_single_surface, back_single_surface, star_leg_base(central_support, leg*5), "
    "chair_arm(arm_horizontal_bar, arm_near_vertical_bar)*2)",
)


def command(
    *,
    out: Annotated[str, Parameter(help="Where everything goes.")] = "demo",
    minutes: Annotated[
        float, Parameter(help="Training time of the generator; the scoring networks get half as much.")
    ] = 2,
) -> None:
    from pt2pc_ray.cluster import paths
    from pt2pc_ray.cluster.evaluating import evaluate
    from pt2pc_ray.cluster.preparing import prepare
    from pt2pc_ray.cluster.session import session
    from pt2pc_ray.cluster.training import train
    from pt2pc_ray.runs.figures import grid
    from pt2pc_ray.runs.loading import load
    from pt2pc_ray.store.manifest import require_empty

    folder = paths.output(out)
    if not (folder / "synthetic-chairs").exists():
        require_empty(folder)
    with session():
        print("Making synthetic chairs.", flush=True)
        data = prepare("synthetic", folder / "synthetic-chairs")
        # So short a run gains most from the warm start.
        model = load(train(data, folder / "run", preset="small", minutes=minutes, warm_share=0.85))
        (folder / "chairs.png").write(grid(model.generator, [model.complete(tree) for tree in TREES], 5, 0))
        print(
            f"\nThe picture is {folder / 'chairs.png'}. Next, two small scoring networks and a report.\n",
            flush=True,
        )
        scorers = {
            name: train(data, folder / name, model=name, preset="small", minutes=minutes * share)
            for name, share in (("pointnet", 0.08), ("hierinsseg", 0.42))
        }
        evaluate(model.folder, data, folder / "report", samples=1000, **scorers)
    print(f"Try your own: pt2pc generate {model.folder} --tree '{TREES[0]}' --out {folder / 'mine'}")

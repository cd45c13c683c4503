"""The `pt2pc` command. Each subcommand is imported only when it runs."""

import sys
from collections.abc import Sequence

from cyclopts import App, Parameter

from pt2pc_ray.cluster.local import restore_home
from pt2pc_ray.errors import InputError, RunError

COMMANDS = {
    "demo": "Train on synthetic chairs for a few minutes; then a picture and a report.",
    "prepare": "Turn PartNet, StructureNet or whole clouds into a data set.",
    "inspect": "Describe a data set, run, sweep, evaluation or tree.",
    "train": "Train a model, or resume its run.",
    "sweep": "Search over settings such as n_critic and lambda_gp.",
    "evaluate": "Score runs, or samples of your own.",
    "conditions": "Export the trees that `evaluate` asks a generator of your own for.",
    "generate": "Make shapes from a part tree.",
    "edit": "Make shapes, and change one subtree of them.",
    "figure": "Draw trees against noises, an interpolation, or PDGN's resolutions.",
    "segment": "Find the part tree of a point cloud.",
    "import": "Turn one of the authors' released checkpoints into a run.",
}


def main(arguments: Sequence[str] | None = None) -> None:
    app = App(
        name="pt2pc",
        help="Part trees in, 3D point clouds out.",
        help_format="plaintext",
        default_parameter=Parameter(negative_iterable=(), negative_none=(), consume_multiple=True),
        result_action="return_value",
    )
    for order, (name, summary) in enumerate(COMMANDS.items()):
        module = "import_" if name == "import" else name
        app.command(f"pt2pc_ray.cli.{module}:command", name=name, help=summary, sort_key=order)
    restore_home()
    try:
        app(arguments)
    except (InputError, RunError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        print("Interrupted. The same command continues from what was saved.", file=sys.stderr)
        sys.exit(130)

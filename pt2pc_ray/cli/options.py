"""Option types that several commands share."""

from typing import Annotated, Any

from cyclopts import Parameter

from pt2pc_ray.config.base import Settings

# A settings model's fields become options. Their defaults depend on the preset, so the help words them itself.
FIELDS = Parameter(name="*", show_default=False)
Data = Annotated[str | None, Parameter(help="A prepared data set. By default, synthetic chairs.")]
ConfigFile = Annotated[str | None, Parameter(help="A YAML or JSON file of settings; options override it.")]
StartFrom = Annotated[str | None, Parameter(name="--from", help="A run or sweep whose weights to start with.")]
Run = Annotated[str, Parameter(help="A run, or a sweep for its best trial.")]
Out = Annotated[str, Parameter(help="A new or empty folder.")]
Count = Annotated[int, Parameter(name=["-n", "--n"], help="How many shapes.")]
Seed = Annotated[int, Parameter(help="Shape i depends on this and on i alone.")]
TREE_HELP = "A JSON or text file, or a typed tree such as 'chair(seat_single_surface, leg*4)'."


def given(settings: Settings | None) -> dict[str, Any]:
    return settings.given() if settings else {}

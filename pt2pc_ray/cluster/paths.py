"""Where relative paths point. A job with --working-dir runs in a copy that Ray later deletes."""

import os
from pathlib import Path

from pt2pc_ray.errors import InputError
from pt2pc_ray.store.location import Location, Place

_TEMPORARY = "/runtime_resources/working_dir_files/"


def output(place: Place) -> Location:
    """Relative to the current folder, or in such a job to PT2PC_HOME (by default ~/pt2pc)."""
    location = Location.of(place)
    if _TEMPORARY not in f"{location.parent}/" and _TEMPORARY not in f"{os.getcwd()}/":
        return location
    if not isinstance(place, Location) and not location.scheme and not Path(place).expanduser().is_absolute():
        return Location.of(os.environ.get("PT2PC_HOME") or "~/pt2pc") / os.path.normpath(place)
    if _TEMPORARY in location.path:
        raise InputError(f"{location} is in Ray's temporary copy of the working directory, and would be lost.")
    return location


def existing(place: Place) -> Location:
    """An input: uploaded with the job, or else where an earlier job's output of that name went."""
    location = Location.of(place)
    return location if location.exists() else output(place)

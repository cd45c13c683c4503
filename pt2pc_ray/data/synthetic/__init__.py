"""Seeded synthetic furniture under PartNet's label names, for trying things with no download."""

from collections.abc import Callable
from functools import partial

import numpy as np

from pt2pc_ray.config.files import plain_name
from pt2pc_ray.config.prepare import PrepareConfig
from pt2pc_ray.data.readers.source import Geometry, Item, Source
from pt2pc_ray.data.shape import PART_POINTS
from pt2pc_ray.data.surfaces import sample_surface
from pt2pc_ray.data.synthetic.cabinets import cabinet
from pt2pc_ray.data.synthetic.chairs import chair
from pt2pc_ray.data.synthetic.lamps import lamp
from pt2pc_ray.data.synthetic.solids import Dice, Part
from pt2pc_ray.data.synthetic.tables import table
from pt2pc_ray.errors import InputError

MAKERS: dict[str, Callable[[Dice], Part]] = {"chair": chair, "table": table, "cabinet": cabinet, "lamp": lamp}


def source(config: PrepareConfig) -> Source:
    wanted = plain_name(config.category or "chair")
    if wanted not in (*MAKERS, "all"):
        raise InputError(f"No synthetic '{config.category}': the categories are {', '.join(MAKERS)} and all.")
    names = list(MAKERS) if wanted == "all" else [wanted]
    items = [
        Item(f"synthetic-{name}-{config.seed}-{n}", name, None, partial(make, name))
        for n in range(config.count or 1000)
        for name in [names[n % len(names)]]
    ]
    return Source("synthetic", "synthetic", items)


def make(category: str, rng: np.random.Generator) -> Geometry:
    """One shape, centred and scaled to unit radius as PartNet's are."""
    root = MAKERS[category](Dice(rng))
    surfaces = root.surfaces()
    corners = np.concatenate(surfaces).reshape(-1, 3)
    centre = (corners.min(0) + corners.max(0)) / 2
    radius = np.linalg.norm(corners - centre, axis=1).max()
    return Geometry(
        [sample_surface((surface - centre) / radius, PART_POINTS, rng) for surface in surfaces], root.tree()
    )

"""Synthetic tables and desks."""

from pt2pc_ray.data.synthetic.cabinets import drawer
from pt2pc_ray.data.synthetic.solids import Dice, Part, column_base, group, lathe, legged_base, slab, spread


def table(dice: Dice) -> Part:
    x, z, height = dice.between(0.35, 0.8), dice.between(0.28, 0.45), dice.between(0.35, 0.78)
    thick, style = dice.between(0.025, 0.07), dice.pick({"legs": 5, "column": 2, "desk": 3})
    y, material = height + thick / 2, dice.pick({"board": 4, "glass": 1})
    if style == "column":
        surface = [lathe(material, (0, height, 0), (0, height + thick, 0), [z * 1.2] * 2)]
    elif slats := dice.pick({0: 10, 4: 1, 5: 1, 6: 1, 7: 1}):
        step = 2 * z / slats
        surface = [slab("bar", (0, y, step * (n + 0.5) - z), (2 * x, thick, step * 0.75)) for n in range(slats)]
    else:
        surface = [slab(material, (0, y, 0), (2 * x, thick, 2 * z))]
    top = [group("tabletop_surface", surface)]
    x, z = x - (inset := dice.between(0, 0.07)), z - inset
    if style != "column" and dice.chance(0.4):
        bars = [slab("bar", (0, height - 0.03, side * z), (2 * x, 0.06, 0.025)) for side in (-1, 1)]
        if dice.chance(0.7):
            bars += [slab("bar", (side * x, height - 0.03, 0), (0.025, 0.06, 2 * z)) for side in (-1, 1)]
        top.append(group("tabletop_frame", bars))
    base = (
        {"legs": legged_base, "desk": _desk}[style](dice, x, z, height)
        if style != "column"
        else column_base(dice, z, height)
    )
    return group("table/regular_table", [group("tabletop", top), group("table_base", [base])])


def _desk(dice: Dice, x: float, z: float, height: float) -> Part:
    parts = [slab("vertical_side_panel", (side * x, height / 2, 0), (0.03, height, 2 * z)) for side in (-1, 1)]
    if dice.chance(0.5):
        drop = height * dice.between(0.4, 0.9)
        parts.append(slab("back_panel", (0, height - drop / 2, -z), (2 * x, drop, 0.02)))
    if drawers := dice.pick({0: 2, 1: 1, 2: 1, 3: 1}):
        width, tall, handle = x * dice.between(0.55, 0.8), min(0.16, height / 3.2), dice.chance(0.6)
        parts.append(slab("vertical_divider_panel", (x - width, height / 2, 0), (0.03, height, 2 * z)))
        for n in range(drawers):
            parts.append(drawer((x - width / 2, height - tall * (n + 0.5), 0), (width, tall, 2 * z), handle))
    levels = spread(dice.pick({0: 3, 1: 1, 2: 1}), 0, height * 0.6)
    return group("drawer_base", parts + [slab("shelf", (0, y, -z / 2), (2 * x, 0.02, z)) for y in levels])

"""Synthetic cabinets, bookcases and chests."""

from pt2pc_ray.data.synthetic.solids import CORNERS, Dice, Part, Point, group, slab, spread


def drawer(centre: Point, sides: Point, handle: bool) -> Part:
    (x, y, z), (width, tall, depth) = centre, sides
    front = slab("drawer_front", (x, y, z + depth / 2), (width * 0.95, tall * 0.88, 0.02))
    bottom = slab("drawer_bottom", (x, y - tall * 0.4, z), (width * 0.9, 0.01, depth * 0.95))
    grip = [slab("handle", (x, y, z + depth / 2 + 0.03), (width * 0.3, 0.02, 0.035))] * handle
    return group("drawer", [group("drawer_box", [front, bottom]), *grip])


def cabinet(dice: Dice) -> Part:
    x, z, height, wall = (
        dice.between(0.3, 0.7),
        dice.between(0.16, 0.3),
        dice.between(0.7, 1.6),
        dice.between(0.02, 0.04),
    )
    frame = [slab("vertical_side_panel", (side * x, height / 2, 0), (wall, height, 2 * z)) for side in (-1, 1)]
    frame += [slab(name, (0, y, 0), (2 * x, wall, 2 * z)) for name, y in (("top_panel", height), ("bottom_panel", 0))]
    if dice.chance(0.8):
        frame.append(slab("back_panel", (0, height / 2, -z), (2 * x, height, 0.015)))
    drawers, handle = dice.pick({0: 3, 1: 1, 2: 1, 3: 1, 4: 0.6}), dice.chance(0.7)
    tall = height * dice.between(0.13, 0.2)
    floor, parts = drawers * tall, []
    parts += [drawer((0, tall * (n + 0.5), 0), (2 * x, tall, 2 * z), handle) for n in range(drawers)]
    middle, space = (floor + height) / 2, height - floor
    if dice.chance(0.25):
        frame.append(slab("vertical_divider_panel", (0, middle, 0), (wall, space, 2 * z)))
    doors = dice.pick({0: 3, 1: 1, 2: 2})
    shelves = min(dice.pick({0: 1, 1: 2, 2: 2, 3: 2, 4: 1}), 8 - drawers - doors, 5 - drawers)
    parts += [slab("shelf", (0, y, 0), (2 * x, wall, 2 * z)) for y in spread(shelves, floor, height)]
    for centre in ([], [0.0], [-x / 2, x / 2])[doors]:
        leaf = slab("cabinet_door_surface", (centre, middle, z), (2 * x / doors * 0.96, space * 0.97, 0.02))
        grip = slab("handle", (centre * 0.2 if doors == 2 else x * 0.8, middle, z + 0.03), (0.02, 0.14, 0.035))
        parts.append(group("cabinet_door", [leaf, grip][: 1 + handle]))
    lift = dice.between(0.05, 0.16)
    match dice.pick({"": 2, "feet": 2, "plinth": 1}):
        case "feet":
            feet = [slab("foot", (a * (x - 0.04), -lift / 2, b * (z - 0.04)), (0.05, lift, 0.05)) for a, b in CORNERS]
            parts.append(group("cabinet_base/foot_base", feet))
        case "plinth":
            boards = [slab("base_side_panel", (0, -lift / 2, side * z * 0.9), (2 * x, lift, wall)) for side in (-1, 1)]
            parts.append(group("cabinet_base/panel_base", boards))
    return group("storage_furniture/cabinet", [group("cabinet_frame", frame), *parts])

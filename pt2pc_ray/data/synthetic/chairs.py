"""Synthetic chairs."""

from collections.abc import Callable

import numpy as np

from pt2pc_ray.data.synthetic.solids import Dice, Part, beam, column_base, group, legged_base, slab, spread

OnBack = Callable[[float, float], np.ndarray]  # a point of the back, from x and a share of its height


def chair(dice: Dice) -> Part:
    x, z = dice.between(0.2, 0.33), dice.between(0.2, 0.29)  # half the seat's width and depth
    height, thick = dice.between(0.33, 0.56), dice.between(0.03, 0.09)
    top, rise, lean = height + thick, dice.between(0.36, 0.66), dice.between(0, 0.16)

    def on_back(across: float, share: float) -> np.ndarray:
        return np.array([across, top + rise * share, 0.02 - z - lean * share])

    base = legged_base(dice, x, z, height) if dice.chance(0.75) else column_base(dice, dice.between(0.27, 0.36), height)
    parts = [_seat(dice, x, z, height, thick), group("chair_base", [base]), _back(dice, x, on_back)]
    if style := dice.pick({"": 6, "bars": 3, "sofa": 1.2}):
        lift, width = dice.between(0.16, 0.26), dice.between(0.035, 0.07)
        parts += [_arm(style, side * x, z, top, lift, width, on_back(0, lift / rise)[2]) for side in (-1, 1)]
    if dice.chance(0.08):
        rest = beam("headrest", on_back(0, 1.14), on_back(0, 1.4), x * dice.between(0.8, 1.4), 0.05)
        parts.append(group("chair_head", [rest, beam("head_connector", on_back(0, 1), on_back(0, 1.14), 0.06, 0.02)]))
    return group("chair", parts)


def _seat(dice: Dice, x: float, z: float, height: float, thick: float) -> Part:
    y = height + thick / 2
    if slats := dice.pick({0: 12, 4: 1, 5: 1}):
        step = 2 * z / slats
        surface = [
            slab("seat_surface_bar", (0, y, step * (n + 0.5) - z), (2 * x, 0.03, step * 0.7)) for n in range(slats)
        ]
    else:
        surface = [slab("seat_single_surface", (0, y, 0), (2 * x, thick, 2 * z))]
    parts = [group("seat_surface", surface)]
    if slats or dice.chance(0.2):
        y = height - 0.02
        bars = [slab("seat_frame_bar", (side * (x - 0.02), y, 0), (0.03, 0.06, 2 * z)) for side in (-1, 1)]
        bars += [slab("seat_frame_bar", (0, y, side * (z - 0.02)), (2 * x, 0.06, 0.03)) for side in (-1, 1)]
        parts.append(group("seat_frame", bars))
    return group("chair_seat", parts)


def _back(dice: Dice, x: float, at: OnBack) -> Part:
    style = dice.pick({"panel": 3, "vertical": 4, "horizontal": 2})
    framed = dice.chance({"panel": 0.3, "vertical": 0.65, "horizontal": 1}[style])
    post, parts = dice.between(0.035, 0.055), []
    inner = x - post if framed else x
    if style == "panel":
        low = dice.between(0.15, 0.5) if framed else 0
        surface = [beam("back_single_surface", at(0, low), at(0, 1), 2 * inner, dice.between(0.025, 0.08))]
    elif style == "vertical":
        count, width = dice.pick({2: 1, 3: 3, 4: 2, 5: 1.5, 6: 1}), dice.between(0.025, 0.05)
        places = spread(count, -inner, inner) if framed else np.linspace(width - x, x - width, count)
        surface = [beam("back_surface_vertical_bar", at(p, 0), at(p, 0.97), width, 0.025) for p in places]
    else:
        levels, tall = spread(dice.pick({1: 1, 2: 2, 3: 2, 4: 1}), 0.05, 0.97), dice.between(0.035, 0.07)
        surface = [beam("back_surface_horizontal_bar", at(-inner, s), at(inner, s), tall, 0.025) for s in levels]
    if framed:
        sides = (post / 2 - x, x - post / 2)
        frame = [beam("back_frame_vertical_bar", at(p, 0), at(p, 1), post) for p in sides]
        if style != "panel" or dice.chance(0.5):
            frame.append(beam("back_frame_horizontal_bar", at(-x, 1), at(x, 1), dice.between(0.04, 0.1), 0.035))
        parts.append(group("back_frame", frame))
    return group("chair_back", [group("back_surface", surface), *parts])


def _arm(style: str, x: float, z: float, top: float, lift: float, width: float, rear: float) -> Part:
    if style == "sofa":
        return group("chair_arm", [slab("arm_sofa_style", (x, top + lift / 2 - 0.02, 0), (width, lift + 0.04, 2 * z))])
    rest = beam("arm_horizontal_bar", (x, top + lift, rear), (x, top + lift, z * 0.9), width, 0.03)
    return group("chair_arm", [rest, beam("arm_near_vertical_bar", (x, top, z * 0.7), (x, top + lift, z * 0.7), 0.035)])

"""Synthetic table, floor and ceiling lamps."""

from itertools import pairwise

import numpy as np

from pt2pc_ray.data.synthetic.solids import Dice, Part, beam, group, lathe

_UP = np.array([0.0, 1.0, 0.0])


class _Heads:
    """One style of head, for all of a lamp's units."""

    def __init__(self, dice: Dice, scale: float) -> None:
        self.radius, self.tall = dice.between(0.17, 0.3) * scale, dice.between(0.18, 0.34) * scale
        self.taper, self.bulb, self.finial = dice.between(0.3, 1), dice.chance(0.6), dice.chance(0.25)

    def at(self, place: np.ndarray, hanging: bool = False) -> Part:
        low = place - _UP * self.tall * (1 if hanging else 0.15)
        high = low + _UP * self.tall
        shade = lathe("lamp_shade", low, high, [self.radius, self.radius * self.taper], closed=False)
        parts = [group("lamp_cover", [shade])]
        if self.bulb:
            profile = self.radius * np.array([0.08, 0.22, 0.26, 0.12])
            parts.append(lathe("light_bulb", low + _UP * self.tall * 0.1, low + _UP * self.tall * 0.7, list(profile)))
        if self.finial and not hanging:
            parts.append(lathe("lamp_finial", high, high + _UP * 0.06, [0.01, 0.022, 0.004]))
        return group("lamp_head", parts)


def _around(count: int, reach: float) -> list[np.ndarray]:
    return [reach * np.array([np.cos(a), 0, np.sin(a)]) for a in np.linspace(0, 2 * np.pi, count, endpoint=False)]


def _plate(dice: Dice, y: float) -> Part:
    radius, step = dice.between(0.1, 0.22), dice.between(0.02, 0.05)
    tiers = range(dice.pick({1: 3, 2: 1, 3: 0.4}))
    discs = [
        lathe("lamp_base_part", _UP * (y + n * step), _UP * (y + (n + 1) * step), [radius / (1 + n / 2)] * 2)
        for n in tiers
    ]
    return group("lamp_holistic_base", discs)


def lamp(dice: Dice) -> Part:
    return group("lamp", [_standing(dice) if dice.chance(0.75) else _chandelier(dice)])


def _standing(dice: Dice) -> Part:
    height, units = dice.between(0.35, 1.3), dice.pick({1: 5, 2: 1, 3: 1, 4: 0.5})
    legs, top = dice.pick({0: 5, 3: 1, 4: 0.6}), _UP * height
    hub = _UP * (height * dice.between(0.25, 0.5) if legs else 0.02)
    feet = [beam("leg", foot, hub, 0.025) for foot in _around(legs, dice.between(0.15, 0.3))]
    if legs or dice.chance(0.6):
        body = lathe("lamp_pole", hub, top, [dice.between(0.012, 0.03)] * 2)
    else:
        body = lathe("lamp_body_solid", hub, top, [dice.between(0.04, 0.14) for _ in range(3)] + [0.025])
    parts = [
        group("lamp_base", [group("lamp_leg_base", feet) if legs else _plate(dice, 0)]),
        group("lamp_body", [body]),
    ]
    heads, bars, rise = (
        _Heads(dice, 1 if units == 1 else 0.55),
        dice.pick({1: 2, 2: 1}),
        _UP * dice.between(0.05, 0.2),
    )
    if units == 1 and dice.chance(0.6):
        return group("table_or_floor_lamp", [*parts, group("lamp_unit", [heads.at(top)])])
    for out in _around(units, dice.between(0.22, 0.36)):
        joints = [top, top + out + rise] if bars == 1 else [top, top + out, top + out + rise]
        arm = group("lamp_arm", [beam("lamp_arm_straight_bar", a, b, 0.02) for a, b in pairwise(joints)])
        parts.append(group("lamp_unit", [arm, heads.at(joints[-1])]))
    return group("table_or_floor_lamp", parts)


def _chandelier(dice: Dice) -> Part:
    drop, heads = dice.between(0.35, 0.9), _Heads(dice, 0.5)
    ends = _around(dice.pick({2: 1, 3: 2, 4: 2, 5: 1, 6: 1}), dice.between(0.3, 0.5))
    units = [group("lamp_unit", [beam("lamp_arm", 0 * end, end, 0.02), heads.at(end, hanging=True)]) for end in ends]
    parts = [group("lamp_unit_group", units), lathe("chain", 0 * _UP, _UP * drop, [0.012] * 2)]
    if dice.chance(0.6):
        parts.append(lathe("lamp_body", -0.1 * _UP, 0.1 * _UP, [0.02, dice.between(0.05, 0.11), 0.02]))
    return group("ceiling_lamp/chandelier", [*parts, group("lamp_base", [_plate(dice, drop)])])

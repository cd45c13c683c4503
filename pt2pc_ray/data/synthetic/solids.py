"""The pieces that synthetic furniture is built from. y is up, and the front faces +z."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from pt2pc_ray.data.surfaces import box
from pt2pc_ray.trees.tree import PartTree

T = TypeVar("T")
Point = Sequence[float] | np.ndarray
CORNERS = ((-1, -1), (1, -1), (1, 1), (-1, 1))  # signs of x and z, going round


@dataclass(frozen=True)
class Dice:
    rng: np.random.Generator

    def between(self, low: float, high: float) -> float:
        return float(self.rng.uniform(low, high))

    def chance(self, share: float) -> bool:
        return bool(self.rng.random() < share)

    def pick(self, weights: dict[T, float]) -> T:
        total = np.cumsum(list(weights.values()))
        return list(weights)[int(np.searchsorted(total, self.rng.random() * total[-1]))]


@dataclass(frozen=True)
class Part:
    label: str
    children: tuple["Part", ...] = ()
    triangles: np.ndarray | None = None

    def tree(self) -> PartTree:
        return PartTree(self.label, tuple(child.tree() for child in self.children))

    def surfaces(self) -> list[np.ndarray]:
        return [s for child in self.children for s in child.surfaces()] if self.triangles is None else [self.triangles]


def group(path: str, children: Iterable[Part]) -> Part:
    """`children` under each label of `path` in turn."""
    label, _, rest = path.partition("/")
    return Part(label, (group(rest, children),) if rest else tuple(children))


def slab(label: str, centre: Point, sides: Point) -> Part:
    return Part(label, triangles=box(np.asarray(centre), np.diag(sides)))


def _across(along: np.ndarray) -> np.ndarray:
    """Two unit vectors across `along`; the first is as near to the x axis as it can be."""
    along = along / np.linalg.norm(along)
    first = np.eye(3)[1 if abs(along[0]) > 0.9 else 0]
    first = first - along * (first @ along)
    first /= np.linalg.norm(first)
    return np.stack([first, along[[1, 2, 0]] * first[[2, 0, 1]] - along[[2, 0, 1]] * first[[1, 2, 0]]])


def beam(label: str, start: Point, end: Point, width: float, depth: float | None = None) -> Part:
    along = np.subtract(end, start)
    sides = np.vstack([_across(along) * [[width], [depth or width]], along])
    return Part(label, triangles=box(np.add(start, end) / 2, sides))


def lathe(label: str, start: Point, end: Point, radii: Sequence[float], closed: bool = True) -> Part:
    """A solid of revolution with `radii` evenly spaced from `start` to `end`."""
    angle = np.linspace(0, 2 * np.pi, 17)
    circle = np.stack([np.cos(angle), np.sin(angle)], 1) @ _across(np.subtract(end, start))
    centres = np.linspace(start, end, len(radii))
    rings = centres[:, None] + np.multiply.outer(radii, circle)
    if closed:
        rings = np.concatenate([(centres[0] + 0 * circle)[None], rings, (centres[-1] + 0 * circle)[None]])
    a, b, c, d = rings[:-1, :-1], rings[:-1, 1:], rings[1:, 1:], rings[1:, :-1]
    return Part(label, triangles=np.stack([a, b, c, a, c, d], 2).reshape(-1, 3, 3))


def spread(count: int, low: float, high: float) -> np.ndarray:
    """`count` evenly spaced positions strictly between two ends."""
    return np.linspace(low, high, count + 2)[1:-1]


def legged_base(dice: Dice, half_width: float, half_depth: float, height: float) -> Part:
    """Four legs, perhaps with stretchers or runners; chairs and tables share it."""
    thick, splay, turned = (
        dice.between(0.03, 0.065),
        dice.between(0, 0.07) * dice.chance(0.6),
        dice.chance(0.4),
    )

    def at(corner: tuple[int, int], share: float) -> np.ndarray:
        out = splay * (1 - share) - thick / 2
        return np.array([corner[0] * (half_width + out), height * share, corner[1] * (half_depth + out)])

    parts = [
        lathe("leg", at(c, 0), at(c, 1), [thick * 0.35, thick * 0.6])
        if turned
        else beam("leg", at(c, 0), at(c, 1), thick)
        for c in CORNERS
    ]
    level, sides = dice.between(0.25, 0.55), [(CORNERS[n], CORNERS[(n + 1) % 4]) for n in (1, 3, 0, 2)]
    stretchers = dice.pick({0: 6, 2: 1.5, 3: 1, 4: 1.5})
    parts += [beam("bar_stretcher", at(a, level), at(b, level), thick * 0.6) for a, b in sides[:stretchers]]
    if not stretchers and dice.chance(0.15):
        parts += [beam("runner", at(a, 0), at(b, 0), thick) for a, b in sides[:2]]
    return group("regular_leg_base", parts)


def column_base(dice: Dice, reach: float, height: float) -> Part:
    """A central support on a pedestal or on a star of legs."""
    hub, radius = dice.between(0.06, 0.14), dice.between(0.025, 0.05)
    if dice.chance(0.4):
        foot = lathe("pedestal", (0, 0, 0), (0, 0.035, 0), [reach * 0.8, reach * 0.7])
        return group("pedestal_base", [foot, lathe("central_support", (0, 0.03, 0), (0, height, 0), [radius] * 2)])
    angles = np.linspace(0, 2 * np.pi, dice.pick({3: 1, 4: 2, 5: 3}), endpoint=False)
    legs = [beam("leg", (0, hub, 0), (reach * np.sin(a), 0.02, reach * np.cos(a)), 0.04) for a in angles]
    support = lathe("central_support", (0, hub - 0.02, 0), (0, height, 0), [radius] * 2)
    return group("star_leg_base", [group("star_leg_set", legs), support])

"""A label's colour, the same in every picture, file and page."""

import colorsys
import zlib
from collections import Counter

import numpy as np

from pt2pc_ray.trees.tree import PartTree

PLAIN = np.array([96, 125, 170], np.uint8)  # for clouds without parts


def label_colour(path: str) -> tuple[int, int, int]:
    """From the label's own name, so it needs no list and is the same for every run."""
    code = zlib.crc32(path.rsplit("/", 1)[-1].encode(), 2301)  # this start keeps common chair parts apart
    hue, tone = (code % 3600) / 3600, (code >> 12) % 3
    red, green, blue = colorsys.hsv_to_rgb(hue, (0.75, 0.55, 0.85)[tone], (0.9, 0.8, 0.72)[tone])
    return round(255 * red), round(255 * green), round(255 * blue)


def leaf_colours(tree: PartTree) -> np.ndarray:
    """[leaves, 3] bytes."""
    return np.array([label_colour(path) for path in tree.leaf_paths], np.uint8)


def point_colours(count: int, tree: PartTree | None, leaves: np.ndarray | None) -> np.ndarray:
    return np.tile(PLAIN, (count, 1)) if tree is None or leaves is None else leaf_colours(tree)[leaves]


def node_names(tree: PartTree) -> list[str]:
    """A distinct name for each node: its label, numbered when the label repeats."""
    labels = [node.tree.label for node in tree.nodes]
    totals, seen = Counter(labels), Counter[str]()
    names = []
    for label in labels:
        names.append(f"{label}.{seen[label]}" if totals[label] > 1 else label)
        seen[label] += 1
    return names


def distinct_colours(n: int) -> np.ndarray:
    """[n, 3] bytes, evenly round the colour wheel."""
    return (255 * np.array([colorsys.hsv_to_rgb(hue / n, 0.7, 0.85) for hue in range(n)])).astype(np.uint8)

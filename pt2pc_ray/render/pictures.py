"""PNG sheets of clouds, drawn as small shaded spheres."""

import io
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from pt2pc_ray.render.colours import point_colours
from pt2pc_ray.trees.tree import PartTree

_YAW, _PITCH = np.radians(-35), np.radians(20)
_VIEW = np.array([[1, 0, 0], [0, np.cos(_PITCH), -np.sin(_PITCH)], [0, np.sin(_PITCH), np.cos(_PITCH)]]) @ np.array(
    [[np.cos(_YAW), 0, np.sin(_YAW)], [0, 1, 0], [-np.sin(_YAW), 0, np.cos(_YAW)]]
)
_CAPTION_WIDTH = 250


@dataclass(frozen=True)
class Tile:
    points: np.ndarray  # [points, 3]
    colours: np.ndarray  # [points, 3] bytes

    @staticmethod
    def of(points: np.ndarray, tree: PartTree | None = None, leaves: np.ndarray | None = None) -> "Tile":
        return Tile(points, point_colours(len(points), tree, leaves))


def _draw(tile: Tile, side: int, centre: np.ndarray, reach: float) -> Image.Image:
    """Drawn at twice the size and reduced, to smooth the edges."""
    size = 2 * side
    radius = size / 100 * np.clip((2048 / len(tile.points)) ** 0.33, 0.6, 2)
    x, y, depth = ((np.nan_to_num(tile.points) - centre) @ _VIEW.T * (size / 2 / reach)).T
    dx, dy = (np.indices((2 * int(radius) + 1,) * 2) - int(radius)).reshape(2, -1)
    dx, dy = dx[(inside := dx**2 + dy**2 <= radius**2)], dy[inside]
    bulge = np.sqrt(radius**2 - dx**2 - dy**2)
    light = 0.5 + 0.55 * np.clip((0.8 * bulge - 0.35 * dx - 0.45 * dy) / radius, 0, 1)
    column, row = (x + size / 2).astype(int)[:, None] + dx, (size / 2 - y).astype(int)[:, None] + dy
    seen = np.flatnonzero((column >= 0) & (column < size) & (row >= 0) & (row < size))
    # Depth in the high bits and the sample's number in the low ones: one maximum finds the front sample.
    nearness = ((depth[:, None] + bulge + 2 * size) * 16).clip(0, 2**20).astype(np.int64).ravel()
    front = np.full(size * size, -1)
    np.maximum.at(front, (row * size + column).ravel()[seen], nearness[seen] << 32 | seen)
    point, offset = np.divmod(front[front >= 0] & 0xFFFFFFFF, len(dx))
    shade = light[offset] * (1 + 0.3 * depth[point] / size)
    pixels = np.full((size * size, 3), 255, np.uint8)
    pixels[front >= 0] = (tile.colours[point] * shade[:, None]).clip(0, 255)
    return Image.fromarray(pixels.reshape(size, size, 3)).reduce(2)


def sheet(rows: Sequence[Sequence[Tile]], captions: Sequence[str] = (), side: int = 200) -> bytes:
    """A grid at one scale, with an optional caption left of each row."""
    sample = np.nan_to_num(np.concatenate([tile.points[:512] for row in rows for tile in row]))
    centre = np.quantile(sample, [0.001, 0.999], axis=0).mean(0)
    reach = 1.06 * max(float(np.quantile(np.abs((sample - centre) @ _VIEW.T)[:, :2], 0.9995)), 1e-6)
    margin = _CAPTION_WIDTH if captions else 0
    image = Image.new("RGB", (margin + side * max(map(len, rows)), side * len(rows)), "white")
    for r, row in enumerate(rows):
        for c, tile in enumerate(row):
            image.paste(_draw(tile, side, centre, reach), (margin + c * side, r * side))
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(13)
    for r, caption in enumerate(captions):
        lines = [piece for line in caption.splitlines() for piece in textwrap.wrap(line, 36)][: side // 18]
        pen.multiline_text((10, (r + 0.5) * side), "\n".join(lines), (50, 50, 50), font, anchor="lm")
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=3)
    return buffer.getvalue()


def wrapped(tiles: Sequence[Tile], columns: int = 4) -> list[Sequence[Tile]]:
    return [tiles[start : start + columns] for start in range(0, len(tiles), columns)]


def parts_list(tree: PartTree) -> str:
    """A tree's leaves, a line a label, as a caption."""
    labels = [path.rsplit("/", 1)[-1] for path in tree.leaf_paths]
    return "\n".join(f"{labels.count(label)} x {label}" for label in dict.fromkeys(labels))

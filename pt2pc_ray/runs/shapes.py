"""Generated shapes, as users get them."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from pt2pc_ray.render.pictures import Tile, sheet, wrapped
from pt2pc_ray.trees.tree import PartTree


@dataclass(frozen=True, repr=False)
class Shapes:
    points: np.ndarray
    """[n, points, 3]: each whole shape."""
    trees: list[PartTree] = field(default_factory=list)
    """Each shape's full tree; empty if the model takes none."""
    parts: np.ndarray | None = None
    """[n, leaves, points, 3], leaves depth first. If the trees differ in leaf count, spare rows are NaN."""
    labels: np.ndarray | None = None
    """[n, points]: each point's leaf."""
    features: np.ndarray | None = None
    """[n, leaves, width]: what each part was decoded from, for meshes and edits."""

    def __len__(self) -> int:
        return len(self.points)

    @property
    def tree(self) -> PartTree | None:
        """The tree of all the shapes, if they share one."""
        return self.trees[0] if len(set(self.trees)) == 1 else None

    def each(self) -> Iterator[tuple[np.ndarray, PartTree | None, np.ndarray | None]]:
        """Each shape's points, tree and point labels."""
        for n, points in enumerate(self.points):
            yield (
                points,
                self.trees[n] if self.trees else None,
                None if self.labels is None else self.labels[n],
            )

    def tiles(self) -> list[Tile]:
        return [Tile.of(*shape) for shape in self.each()]

    def _repr_png_(self) -> bytes:
        return sheet(wrapped(self.tiles()[:16]))

    def __repr__(self) -> str:
        return f"<{len(self)} shapes of {self.points.shape[1]} points{f': {self.tree}' if self.tree else ''}>"

"""The Arrow record: a row a shape, in plain types that any Parquet reader opens."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from pt2pc_ray.data.shape import Shape
from pt2pc_ray.store.manifest import digest
from pt2pc_ray.trees.tree import PartTree

_POINTS = pa.large_list(pa.list_(pa.float32(), 3))
_NODE = pa.struct([("label", pa.string()), ("parent", pa.int32())])
SCHEMA = pa.schema(
    [
        pa.field("id", pa.string(), nullable=False),
        pa.field("fingerprint", pa.string(), nullable=False),
        pa.field("category", pa.string()),
        pa.field("tree", pa.list_(_NODE)),  # depth first; the root's parent is -1
        pa.field("parts", _POINTS),  # leaf after leaf, the same count each
        pa.field("points", _POINTS, nullable=False),
        pa.field("point_leaves", pa.list_(pa.int16())),
    ]
)


def fingerprint(shape: Shape) -> str:
    """The same for one shape in two data sets, however its surface was sampled."""
    return digest(shape.id, shape.tree.text if shape.tree else shape.category)


def to_table(shapes: Sequence[Shape]) -> pa.Table:
    trees = [s.tree and [{"label": n.tree.label, "parent": n.parent} for n in s.tree.nodes] for s in shapes]
    columns = [
        [shape.id for shape in shapes],
        [fingerprint(shape) for shape in shapes],
        [shape.category for shape in shapes],
        trees,
        _point_lists([shape.parts for shape in shapes]),
        _point_lists([shape.points for shape in shapes]),
        [shape.point_leaves for shape in shapes],
    ]
    return pa.table(dict(zip(SCHEMA.names, columns)), schema=SCHEMA)


def from_table(table: pa.Table) -> list[Shape]:
    """Shapes whose arrays are read-only views of the table's memory."""
    shapes = []
    for batch in table.to_batches():
        small = zip(*(batch[name].to_pylist() for name in ("id", "category", "tree")))
        large = zip(*(_arrays(batch[name]) for name in ("parts", "points", "point_leaves")))
        for (id, category, nodes), (parts, points, leaves) in zip(small, large):
            tree = tree_of(nodes)
            parts = parts.reshape(tree.leaf_count, -1, 3) if tree and len(parts) else None
            shapes.append(Shape(id, category, points.reshape(-1, 3), tree, parts, leaves if tree else None))
    return shapes


def tree_of(nodes: list[dict[str, Any]] | None) -> PartTree | None:
    if not nodes:
        return None
    children: list[list[PartTree]] = [[] for _ in range(len(nodes) + 1)]
    for index, node in reversed(list(enumerate(nodes))):
        children[node["parent"]].append(PartTree(node["label"], tuple(reversed(children[index]))))
    return children[-1][0]


def _point_lists(arrays: Sequence[np.ndarray | None]) -> pa.Array:
    offsets = np.cumsum([0, *(0 if array is None else array.size // 3 for array in arrays)])
    values = np.concatenate([np.empty(0, np.float32), *(array.ravel() for array in arrays if array is not None)])
    missing = pa.array([array is None for array in arrays], pa.bool_())
    return pa.LargeListArray.from_arrays(offsets, pa.FixedSizeListArray.from_arrays(values, 3), mask=missing)


def _arrays(column: pa.Array) -> list[np.ndarray]:
    values, width = column.flatten(), 1
    if pa.types.is_fixed_size_list(values.type):
        values, width = values.flatten(), 3
    return np.split(values.to_numpy(), np.cumsum(column.value_lengths().fill_null(0).to_numpy()[:-1]) * width)

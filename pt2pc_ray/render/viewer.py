"""One self-contained page to turn and zoom shapes, on the copy of plotly.js that its package ships."""

from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import numpy as np

from pt2pc_ray.render.colours import PLAIN, label_colour, node_names
from pt2pc_ray.render.pages import render_page
from pt2pc_ray.trees.tree import PartTree

Viewed = tuple[np.ndarray, PartTree | None, np.ndarray | None]  # points, tree, each point's leaf
_MOST_POINTS = 8192


def viewer_page(title: str, shapes: Sequence[Viewed]) -> str:
    library = (files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8")
    return render_page("viewer.html", title=title, library=library, shapes=[_described(*shape) for shape in shapes])


def _described(points: np.ndarray, tree: PartTree | None, leaves: np.ndarray | None) -> dict[str, Any]:
    shown = np.random.default_rng(0).permutation(len(points))[:_MOST_POINTS]
    points = np.nan_to_num(points[shown].astype(np.float64)).round(4)
    nodes, parts = [], []
    for name, node in zip(node_names(tree), tree.nodes) if tree else ():
        colour = None if node.tree.children or leaves is None else "rgb({},{},{})".format(*label_colour(node.path))
        span = [node.leaves.start, node.leaves.stop]
        nodes.append({"name": name, "depth": node.path.count("/"), "leaves": span, "colour": colour})
        if colour and leaves is not None:
            parts.append({"name": name, "colour": colour, "xyz": points[leaves[shown] == node.first_leaf].T.tolist()})
    whole = [{"name": "shape", "colour": "rgb({},{},{})".format(*PLAIN), "xyz": points.T.tolist()}]
    return {
        "text": tree.text if tree else "",
        "nodes": nodes,
        "parts": parts or whole,
        "labelled": bool(parts),
    }

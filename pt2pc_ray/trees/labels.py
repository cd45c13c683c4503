"""The semantic labels of a data set or a model, and the numbers that networks know them by."""

from collections.abc import Sequence
from os import PathLike

import numpy as np

from pt2pc_ray.config.files import plain_name, read_text
from pt2pc_ray.errors import InputError, suggestion
from pt2pc_ray.trees.tree import PartTree

MAX_CHILDREN = 10  # the paper's


class Vocabulary:
    """`paths[i]` has the id i + 1; slot 0 is unused, and so is any empty path."""

    def __init__(self, paths: Sequence[str], max_children: int = MAX_CHILDREN) -> None:
        self.ids = {path: index for index, path in enumerate(paths, 1) if path}
        self.width = len(paths) + 1
        self.max_children = max_children
        self._encoded: dict[str, np.ndarray] = {}

    def encode(self, tree: PartTree) -> np.ndarray:
        """[nodes, 5]: label id, instance id, parent, depth, and 1 for a leaf."""
        if tree.text not in self._encoded:
            self.check(tree)
            self._encoded[tree.text] = np.array(
                [(self.ids[n.path], n.instance, n.parent, n.path.count("/"), not n.tree.children) for n in tree.nodes]
            )
        return self._encoded[tree.text]

    def check(self, tree: PartTree) -> None:
        for node in tree.nodes:
            if node.path not in self.ids:
                raise InputError(f"Unknown label '{node.path}'.{suggestion(node.path, self.ids)}")
            if len(node.tree.children) > self.max_children:
                raise InputError(
                    f"{node.tree.place or 'tree'}: '{node.path}' has {len(node.tree.children)} children, "
                    f"and this model takes at most {self.max_children}."
                )


def read_label_list(path: str | PathLike[str]) -> list[str]:
    """The paths of a PartNet label list (`id path kind` lines), placed by id."""
    by_id: dict[int, str] = {}
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not (fields := line.split()) or fields[0].startswith("#"):
            continue
        if len(fields) < 2 or not fields[0].isdecimal() or not 0 < int(fields[0]) <= 100_000:
            raise InputError(f"{path}, line {number}: expected an id from 1 and a path, got {line[:60]!r}.")
        if int(fields[0]) in by_id:
            raise InputError(f"{path}, line {number}: the id {fields[0]} is used twice.")
        by_id[int(fields[0])] = "/".join(map(plain_name, fields[1].split("/")))
    if not by_id:
        raise InputError(f"{path}: the label list is empty.")
    return [by_id.get(index, "") for index in range(1, max(by_id) + 1)]

"""Filling in the levels that a typed tree leaves out, the way the training trees have them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import groupby
from math import gcd

from pt2pc_ray.errors import InputError, suggestion
from pt2pc_ray.trees.tree import PartTree

Routed = tuple[tuple[str, ...], PartTree]  # the labels still to insert above a finished subtree


class Usage:
    """How many training shapes have each label, and each combination of children under a label."""

    def __init__(self, labels: Iterable[str], tree_counts: Mapping[str, int]) -> None:
        self.labels = Counter(dict.fromkeys(filter(None, labels), 0))
        self.combinations = Counter[tuple[str, tuple[str, ...]]]()
        for text, count in tree_counts.items():
            nodes = PartTree.parse(text).nodes
            self.labels.update(dict.fromkeys((node.path for node in nodes), count))
            self.combinations.update({_combination(n.path, n.tree.children): count for n in nodes})

    def complete(self, tree: PartTree) -> PartTree:
        """The full tree. One that is already full comes back as it is."""
        path = self._path("", tree)
        full = self._complete(tree, path)
        for label in reversed(path.split("/")[:-1]):
            full = PartTree(label, (full,))
        return full

    def unseen(self, tree: PartTree) -> list[str]:
        """The combinations of children in a full tree that no training shape has."""
        if not self.combinations:
            return []
        strange = (n.tree for n in tree.nodes if not self.combinations[_combination(n.path, n.tree.children)])
        shallow = (PartTree(t.label, tuple(PartTree(c.label) for c in t.children)) for t in strange)
        return list(dict.fromkeys(t.text if t.children else f"{t.label} with no parts" for t in shallow))

    def _path(self, under: str, tree: PartTree) -> str:
        prefix = f"{under}/" if under else ""
        if prefix + tree.label in self.labels:
            return prefix + tree.label
        below = [path for path in self.labels if path.startswith(prefix)]
        if found := [path for path in below if path.endswith(f"/{tree.label}")]:
            return max(found, key=lambda path: (self.labels[path], -path.count("/")))
        place = tree.place or "tree"
        if elsewhere := [path for path in self.labels if path.rsplit("/", 1)[-1] == tree.label]:
            raise InputError(f"{place}: '{tree.label}' can't be under '{under}'. It belongs at {elsewhere[0]}.")
        hint = suggestion(tree.label, {path.rsplit("/", 1)[-1] for path in below or self.labels})
        where = f" under '{under}'" if under else ""
        raise InputError(f"{place}: unknown label '{tree.label}'{where}.{hint or ' `pt2pc inspect RUN` lists them.'}")

    def _complete(self, tree: PartTree, path: str) -> PartTree:
        routed: list[Routed] = []
        for child in tree.children:
            child_path = self._path(path, child)
            between = tuple(child_path.removeprefix(f"{path}/").split("/")[:-1])
            routed.append((between, self._complete(child, child_path)))
        return PartTree(tree.label, self._insert(routed, path), place=tree.place)

    def _insert(self, routed: list[Routed], path: str) -> tuple[PartTree, ...]:
        """Children of `path`. Subtrees that need the same level share it, with a typed one if there is one."""
        typed = Counter(tree.label for between, tree in routed if not between)
        needed = {between[0] for between, _ in routed if between}
        groups: dict[object, list[Routed]] = {}
        for index, (between, tree) in enumerate(routed):
            if between:
                groups.setdefault(between[0], []).append((between[1:], tree))
            elif tree.label in needed and typed[tree.label] == 1:
                groups.setdefault(tree.label, []).extend(((), child) for child in tree.children)
            elif tree.label in needed:
                raise InputError(
                    f"{tree.place or 'tree'}: there are {typed[tree.label]} of '{tree.label}', so the parts "
                    "that belong to one must be written inside it."
                )
            else:
                groups[index] = [((), tree)]
        children: list[PartTree] = []
        for label, members in groups.items():
            if isinstance(label, str):
                below = self._insert(members, f"{path}/{label}")
                children += self._copies(f"{path}/{label}", below, divide=not typed[label])
            else:
                children.append(members[0][1])
        return tuple(children)

    def _copies(self, path: str, children: tuple[PartTree, ...], divide: bool) -> list[PartTree]:
        """An inserted level, shared out where the data does so: two armrests make two arms, not one."""
        runs = [list(same) for _, same in groupby(children)]
        most = gcd(*map(len, runs)) if divide else 1
        shares = {n: tuple(c for run in runs for c in run[::n]) for n in range(1, most + 1) if most % n == 0}
        copies = max(shares, key=lambda n: self._support(path, n) * self.combinations[_combination(path, shares[n])])
        return [PartTree(path.rsplit("/", 1)[-1], shares[copies])] * copies

    def _support(self, path: str, copies: int) -> int:
        parent, label = path.rsplit("/", 1)
        return sum(n for (at, labels), n in self.combinations.items() if at == parent and labels.count(label) == copies)


def _combination(path: str, children: Iterable[PartTree]) -> tuple[str, tuple[str, ...]]:
    return path, tuple(sorted(child.label for child in children))

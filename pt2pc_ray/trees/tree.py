"""The part tree."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import Any

from pt2pc_ray.config.files import parse_json, read_text


@dataclass(frozen=True, eq=False, repr=False)
class PartTree:
    """A label, and children in order. `==` respects that order; `key` ignores it."""

    label: str
    children: tuple["PartTree", ...] = ()
    place: str = field(default="", kw_only=True)  # where it was typed, for messages

    @staticmethod
    def parse(text: str, source: object = "tree") -> "PartTree":
        """From JSON, or from the typed form: `chair(seat_single_surface, leg*4)`."""
        from pt2pc_ray.trees import json_form, syntax

        text = text.removeprefix("\ufeff")
        if text.lstrip().startswith(("{", "[")):
            return json_form.read_tree(parse_json(text, source), source)[0]
        return syntax.parse(text, source)

    @staticmethod
    def load(path: str | PathLike[str]) -> "PartTree":
        return PartTree.parse(read_text(path), path)

    @staticmethod
    def of(tree: "TreeLike") -> "PartTree":
        """A tree, a file's path or a tree's text."""
        if isinstance(tree, PartTree):
            return tree
        if isinstance(tree, str) and (len(tree) > 4000 or not _names_a_file(tree)):
            return PartTree.parse(tree)
        return PartTree.load(tree)

    @cached_property
    def text(self) -> str:
        """The typed form, which `parse` reads back."""
        if not self.children:
            return self.label
        runs = [(text, len(list(same))) for text, same in groupby(child.text for child in self.children)]
        return f"{self.label}({', '.join(text if n == 1 else f'{text}*{n}' for text, n in runs)})"

    @cached_property
    def key(self) -> tuple[str, tuple[Any, ...]]:
        """Equal for trees that are the same condition, and ordered by label, then children."""
        return self.label, tuple(sorted(child.key for child in self.children))

    @cached_property
    def canonical(self) -> "PartTree":
        """The same condition, with all children in the order of their keys."""
        return PartTree(self.label, tuple(c.canonical for c in sorted(self.children, key=lambda c: c.key)))

    @cached_property
    def size(self) -> int:
        return 1 + sum(child.size for child in self.children)

    @cached_property
    def leaf_count(self) -> int:
        return sum(child.leaf_count for child in self.children) or 1

    @cached_property
    def nodes(self) -> tuple["Node", ...]:
        """Every node, depth first in the order given."""
        found: list[Node] = []

        def visit(tree: PartTree, path: str, parent: int, instance: int, first_leaf: int) -> None:
            index, seen = len(found), Counter[Any]()
            found.append(Node(tree, path, parent, instance, first_leaf))
            for child, leaf in tree.children_at(first_leaf):
                visit(child, f"{path}/{child.label}", index, seen[child.key], leaf)
                seen[child.key] += 1

        visit(self, self.label, -1, 0, 0)
        return tuple(found)

    @property
    def leaf_paths(self) -> list[str]:
        return [node.path for node in self.nodes if not node.tree.children]

    def children_at(self, first_leaf: int) -> Iterator[tuple["PartTree", int]]:
        """Each child with the number of its first leaf, given this tree's."""
        for child in self.children:
            yield child, first_leaf
            first_leaf += child.leaf_count

    def to_json(self) -> dict[str, Any]:
        children = {"children": [child.to_json() for child in self.children]} if self.children else {}
        return {"label": self.label, **children}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PartTree) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)

    def __reduce__(self) -> tuple[Any, ...]:
        return PartTree, (self.label, self.children)

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"PartTree.parse({self.text!r})"


@dataclass(frozen=True, slots=True)
class Node:
    """A subtree seen from the root."""

    tree: PartTree
    path: str  # its semantic label
    parent: int  # index in `nodes`; -1 for the root
    instance: int  # rank among the siblings with an identical subtree
    first_leaf: int

    @property
    def leaves(self) -> slice:
        return slice(self.first_leaf, self.first_leaf + self.tree.leaf_count)


TreeLike = PartTree | str | PathLike[str]


def _names_a_file(text: str) -> bool:
    if text.lstrip().startswith(("{", "[")):
        return False
    short = all(len(part.encode()) < 255 for part in Path(text).parts)
    return text.lower().endswith((".json", ".txt")) or (short and Path(text).expanduser().is_file())

"""The typed form of a tree.

    node := label ("/" label)* ["*" count] ["(" node ("," node)* ")"] ["*" count]

`a/b*2` is short for `a(b*2)`, and siblings written under the same `a/` share that `a`.
"""

import re
import unicodedata
from dataclasses import dataclass, field

from pt2pc_ray.config import limits
from pt2pc_ray.config.files import plain_name
from pt2pc_ray.errors import InputError
from pt2pc_ray.trees.tree import PartTree

_LABEL = re.compile(r"\w+(?:[ -]+\w+)*")
_COUNT = re.compile(r"[0-9]{1,9}(?!\w)")
_SPACE = re.compile(r"\s*")


@dataclass
class _Draft:
    label: str
    place: str
    children: list["_Draft"] = field(default_factory=list)
    by_path: dict[str, "_Draft"] = field(default_factory=dict)

    def size(self) -> int:
        return 1 + sum(child.size() for child in self.children)

    def tree(self) -> PartTree:
        return PartTree(self.label, tuple(child.tree() for child in self.children), place=self.place)


class _Parser:
    def __init__(self, text: str, source: object) -> None:
        self.text, self.source, self.at, self.nodes = text, source, 0, 0

    def place(self) -> str:
        line = self.text.count("\n", 0, self.at) + 1
        column = self.at - self.text.rfind("\n", 0, self.at)
        return f"{self.source}, {f'line {line}, ' if line > 1 else ''}column {column}"

    def fail(self, problem: str) -> InputError:
        before = self.text[max(0, self.at - 60) : self.at].rsplit("\n", 1)[-1]
        after = self.text[self.at : self.at + 20].split("\n")[0]
        return InputError(f"{self.place()}: {problem}\n  {before}{after}\n  {' ' * len(before)}^")

    def match(self, pattern: re.Pattern[str]) -> str:
        found = pattern.match(self.text, self.at)
        self.at = found.end() if found else self.at
        return found.group() if found else ""

    def take(self, symbols: str) -> bool:
        self.match(_SPACE)
        found = self.at < len(self.text) and self.text[self.at] in symbols
        self.at += found
        return found

    def grow(self, nodes: int) -> None:
        self.nodes += nodes
        if self.nodes > limits.TREE_NODES:
            raise self.fail(f"more nodes than the limit of {limits.TREE_NODES:,}.")

    def label(self, depth: int) -> _Draft:
        self.match(_SPACE)
        if depth > limits.TREE_DEPTH:
            raise self.fail(f"nested deeper than the limit of {limits.TREE_DEPTH} levels.")
        place = self.place()
        if not (label := plain_name(self.match(_LABEL))):
            raise self.fail("expected a label.")
        return _Draft(label, place)

    def count(self) -> int | None:
        if not self.take("*×"):
            return None
        self.match(_SPACE)
        if not (count := int(self.match(_COUNT) or 0)):
            raise self.fail("expected a count of 1 or more after '*'.")
        return count

    def node(self, parent: _Draft, depth: int) -> None:
        draft = self.label(depth)
        while self.take("/"):
            if draft.label not in parent.by_path:
                self.grow(1)
                parent.children.append(parent.by_path.setdefault(draft.label, draft))
            parent, depth = parent.by_path[draft.label], depth + 1
            draft = self.label(depth)
        self.grow(1)
        count = self.count()
        if self.take("("):
            while not self.take(")"):
                self.node(draft, depth + 1)
                if not self.take(",") and not self.text.startswith(")", self.at):
                    raise self.fail("expected ',' or ')'.")
        count = count or self.count() or 1
        self.grow((count - 1) * draft.size())
        parent.children += [draft] * count


def parse(text: str, source: object) -> PartTree:
    parser, top = _Parser(text := unicodedata.normalize("NFKC", text), source), _Draft("", "")
    parser.node(top, 1)
    parser.match(_SPACE)
    if parser.at < len(text) or len(top.children) > 1:
        raise parser.fail("a tree has one root, as in chair(leg*4).")
    return top.children[0].tree()

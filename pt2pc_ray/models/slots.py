"""HierInsSeg's slots: the smallest tree that holds every training tree."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

from pt2pc_ray.errors import InputError
from pt2pc_ray.trees.tree import PartTree

SPARE = ""  # the label of the slot for a parent's points that belong to no child
_MOST = 20_000


class Slots:
    """Numbered level by level. Slot 0 is a root above the trees' own, so that categories may be mixed."""

    def __init__(self, trees: Iterable[PartTree]) -> None:
        most: dict[str, Counter[str]] = defaultdict(Counter)
        for tree in trees:
            most[""][tree.label] = 1
            for node in tree.nodes:
                most[f"/{node.path}"] |= Counter(child.label for child in node.tree.children)
        self.label, self.parent, self.level_sizes = [SPARE], [0], [1]
        self.children: list[dict[str, list[int]]] = []
        paths = [""]
        while len(self.children) < len(self.label):
            start = len(self.label)
            for slot in range(len(self.children), start):
                self.children.append({})
                below = sorted(most[paths[slot]].elements())
                for label in [*below, SPARE] if below and slot else below:
                    self.children[slot].setdefault(label, []).append(len(self.label))
                    self.label.append(label)
                    self.parent.append(slot)
                    paths.append(f"{paths[slot]}/{label}")
                if len(paths) > _MOST:
                    raise InputError(f"The training trees need over {_MOST:,} slots; lower --max-children.")
            self.level_sizes += [len(self.label) - start] * (len(self.label) > start)

    def __len__(self) -> int:
        return len(self.label)

    def match(self, tree: PartTree, iou: np.ndarray) -> np.ndarray:
        """Each node's slot, or -1: top-down, a Hungarian match within each label on `iou` [nodes, slots]."""
        from scipy.optimize import linear_sum_assignment  # slow to import, and `generate` never needs it

        siblings = defaultdict(list)
        for index, node in enumerate(tree.nodes):
            siblings[node.parent, node.tree.label].append(index)
        slot = np.full(tree.size, -1)
        for (parent, label), nodes in siblings.items():  # parents come first
            above = slot[parent] if parent >= 0 else 0
            free = self.children[above].get(label, []) if above >= 0 else []
            if len(free) == 1 == len(nodes):
                slot[nodes[0]] = free[0]
            elif free:
                rows, columns = linear_sum_assignment(iou[nodes, free[0] : free[-1] + 1], maximize=True)
                slot[np.array(nodes)[rows]] = free[0] + columns
        return slot

    def fits(self, tree: PartTree) -> bool:
        return bool((self.match(tree, np.zeros((tree.size, len(self)))) >= 0).all())

    def holder(self, slot: int) -> int:
        """Where a leaf's points belong: its slot, or that slot's spare if other shapes divide it."""
        return self.children[slot].get(SPARE, [slot])[0]

    def tree(self, root: int, exists: np.ndarray) -> tuple[PartTree, list[int]]:
        """The tree of the existing slots under `root`, and its leaves' slots."""
        kept = [s for label, slots in self.children[root].items() if label != SPARE for s in slots if exists[s]]
        below = [self.tree(slot, exists) for slot in kept]
        leaves = [leaf for _, slots in below for leaf in slots]
        return PartTree(self.label[root], tuple(tree for tree, _ in below)), leaves or [root]

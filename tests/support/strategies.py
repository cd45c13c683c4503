from hypothesis import strategies as st

from pt2pc_ray.trees.tree import PartTree


def trees(labels=("a", "b", "leg_2", "é")):
    label = st.sampled_from(labels)
    grown = st.recursive(
        label.map(PartTree),
        lambda below: st.builds(PartTree, label, st.lists(below, min_size=1, max_size=4).map(tuple)),
        max_leaves=14,
    )
    return grown


def shuffled(tree, random):
    children = [shuffled(child, random) for child in tree.children]
    random.shuffle(children)
    return PartTree(tree.label, tuple(children))

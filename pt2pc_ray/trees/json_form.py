"""Trees as nested JSON: StructureNet's, PartNet's, the authors' templates, or bare labels."""

from typing import Any

from pt2pc_ray.config import limits
from pt2pc_ray.config.files import plain_name
from pt2pc_ray.errors import InputError, suggestion
from pt2pc_ray.trees.tree import PartTree

Fields = dict[str, Any]
SCHEMA = {
    "title": "PartTree",
    "description": "A node. `name` may stand for `label`, and other keys are ignored.",
    "type": "object",
    "properties": {
        "label": {"type": "string"},
        "name": {"type": "string"},
        "children": {"type": ["array", "null"], "items": {"$ref": "#"}},
    },
    "anyOf": [{"required": ["label"]}, {"required": ["name"]}],
}


def read_tree(content: Any, source: object) -> tuple[PartTree, list[Fields]]:
    """The tree, and each node's JSON object in the order of `tree.nodes`."""
    if isinstance(content, list):
        if len(content) != 1:
            raise InputError(f"{source}: expected one root, found a list of {len(content)}.")
        content = content[0]
    objects: list[Fields] = []

    def read(node: Any, under: str, depth: int) -> PartTree:
        if depth > limits.TREE_DEPTH:
            raise InputError(f"{source}: nested deeper than the limit of {limits.TREE_DEPTH} levels.")
        if len(objects) >= limits.TREE_NODES:
            raise InputError(f"{source}: more nodes than the limit of {limits.TREE_NODES:,}.")
        where = f"a child of '{under}'" if under else "the root"
        if not isinstance(node, dict):
            raise InputError(f"{source}: {where} should be an object with a 'label', not {str(node)[:40]!r}.")
        fields = {key.strip().lower(): value for key, value in node.items()}
        objects.append(fields)
        name = fields.get("label", fields.get("name"))
        if not isinstance(name, str) or not (label := plain_name(name.rsplit("/", 1)[-1])):
            raise InputError(f"{source}: {where} has no 'label' text.")
        children = fields.get("children")
        if "children" not in fields:
            _refuse_misspelt_children(fields, label, source)
        if not isinstance(children, list | None):
            raise InputError(f"{source}: the 'children' of '{label}' should be a list.")
        return PartTree(label, tuple(read(c, label, depth + 1) for c in children or ()), place=str(source))

    return read(content, "", 1), objects


def _refuse_misspelt_children(fields: Fields, label: str, source: object) -> None:
    """Extra keys are ignored, but ignoring 'childs' would drop parts silently."""
    for key, value in fields.items():
        nodes = isinstance(value, list) and value and isinstance(value[0], dict)
        if nodes and (hint := suggestion(key, ["children"])):
            raise InputError(f"{source}: '{label}' has nodes under the unknown key '{key}'.{hint}")

"""Reading the small text files that people write: trees, configs and lists."""

import json
import re
import unicodedata
from os import PathLike
from pathlib import Path
from typing import Any

from pt2pc_ray.config import limits
from pt2pc_ray.errors import InputError


def read_text(path: str | PathLike[str]) -> str:
    file = Path(path).expanduser()
    try:
        limits.check_size(file, file.stat().st_size, limits.TEXT_BYTES)
        return file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{file}: not UTF-8 text. Save it as UTF-8.") from None


def parse_json(text: str, source: object) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"{source}: broken JSON at {place}: {error.msg}.") from None
    except RecursionError:
        raise InputError(f"{source}: nested deeper than the limit of {limits.TREE_DEPTH} levels.") from None


def read_json(path: str | PathLike[str]) -> Any:
    return parse_json(read_text(path), path)


def plain_name(name: object) -> str:
    """One spelling for a label or a key: 'Chair Back', 'chair-back' and 'chair_back' are the same."""
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", str(name)).casefold()).strip("_")


def read_settings(path: str | PathLike[str]) -> dict[str, Any]:
    """A YAML or JSON file of settings, with its keys in their plain spelling."""
    import yaml

    def mapping(loader: yaml.SafeLoader, node: yaml.MappingNode) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key_node, value_node in node.value:
            key = ".".join(map(plain_name, str(key_node.value).split(".")))
            if key in found:
                raise InputError(f"{path}: '{key}' is set twice (line {key_node.start_mark.line + 1}).")
            found[key] = loader.construct_object(value_node, deep=True)
        return found

    class Loader(yaml.SafeLoader):
        pass

    Loader.add_constructor(yaml.resolver.BaseResolver.DEFAULT_MAPPING_TAG, mapping)
    try:
        # JSON may be indented with tabs, which YAML forbids.
        settings = yaml.load(read_text(path).expandtabs(4), Loader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path}: not valid YAML or JSON: {' '.join(str(error).split())}") from None
    if not isinstance(settings, dict | None):
        raise InputError(f"{path}: expected settings as 'key: value' lines.")
    return settings or {}

"""The JSON file that says what a folder is, and in which format version."""

import hashlib
import json
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from pt2pc_ray.errors import InputError
from pt2pc_ray.store.location import Location

# Left by file managers and by our own lock; they don't make a folder someone else's.
_LITTER = {".lock", ".DS_Store", "Thumbs.db", "desktop.ini", "lost+found"}


class Manifest(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, defer_build=True)

    FILE: ClassVar[str]
    KIND: ClassVar[str]
    VERSION: ClassVar[int] = 1

    format_version: int = 1

    @classmethod
    def found_in(cls, folder: Location) -> bool:
        return (folder / cls.FILE).is_file()

    @classmethod
    def read(cls, folder: Location) -> Self:
        file = folder / cls.FILE
        if not file.is_file():
            cause = f"it has no {cls.FILE}" if folder.exists() else "it doesn't exist"
            raise InputError(f"{folder} is not {cls.KIND}: {cause}.")
        try:
            content = json.loads(file.read())
            if content["format_version"] > cls.VERSION:
                raise InputError(
                    f"{file} has format version {content['format_version']}, and this pt2pc reads up to "
                    f"{cls.VERSION}. Upgrade pt2pc_ray."
                )
            return cls.model_validate(content)
        except (json.JSONDecodeError, UnicodeDecodeError, ValidationError, KeyError, TypeError) as error:
            raise InputError(f"{file} is damaged: {' '.join(str(error).split())[:200]}") from None

    def write(self, folder: Location) -> None:
        (folder / self.FILE).write(self.model_dump_json(indent=1) + "\n")

    @classmethod
    def claim(cls, folder: Location) -> Self | None:
        """The manifest of an output folder that is already ours, or None for an empty one."""
        if cls.found_in(folder):
            return cls.read(folder)
        require_empty(folder, f"is not {cls.KIND}")
        return None


def require_empty(folder: Location, otherwise: str = "is not empty") -> None:
    if folder.is_file():
        raise InputError(f"{folder} is a file; --out takes a folder.")
    if held := [name for name in folder.names() if name not in _LITTER]:
        listing = ", ".join(held[:3]) + (", ..." if len(held) > 3 else "")
        raise InputError(f"{folder} {otherwise}: it holds {listing}. Choose another --out.")


def digest(*pieces: Any) -> str:
    """A short content hash of bytes, arrays and JSON values."""
    hasher = hashlib.sha256()
    for piece in pieces:
        if hasattr(piece, "tobytes"):
            piece = piece.tobytes()
        data = piece if isinstance(piece, bytes) else json.dumps(piece, sort_keys=True).encode()
        hasher.update(len(data).to_bytes(8))
        hasher.update(data)
    return hasher.hexdigest()[:20]


def differences(old: dict[str, Any], new: dict[str, Any], prefix: str = "") -> list[str]:
    """Each changed value, in words."""
    found = []
    for key in sorted(old.keys() | new.keys()):
        before, after = old.get(key), new.get(key)
        if isinstance(before, dict) and isinstance(after, dict):
            found += differences(before, after, f"{prefix}{key}.")
        elif before != after:
            found.append(f"{prefix}{key} was {before}, now {after}")
    return found

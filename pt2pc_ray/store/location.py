"""A file or folder on local disk, or at any URI that `pyarrow.fs` opens."""

import os
import posixpath
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO, TYPE_CHECKING
from urllib.parse import quote

from pt2pc_ray.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa
    import pyarrow.fs

PARTIAL = ".partial"


@cache
def _file_system(root: str) -> "pyarrow.fs.FileSystem":
    from pyarrow import fs

    try:
        return fs.FileSystem.from_uri(root)[0] if root else fs.LocalFileSystem()
    except ValueError as error:
        raise InputError(f"{root}: {error}") from None


@dataclass(frozen=True)
class Location:
    path: str  # absolute, or bucket/key
    scheme: str = ""  # empty on local disk
    query: str = ""  # the URI's options, such as an endpoint

    @staticmethod
    def of(place: "Place") -> "Location":
        if isinstance(place, Location):
            return place
        scheme, found, rest = os.fspath(place).partition("://")
        if not found or scheme == "file":
            return Location(os.path.abspath(os.path.expanduser(rest if found else scheme)))
        path, _, query = rest.partition("?")
        if "@" in path.split("/")[0]:
            # Locations are printed and stored in manifests.
            raise InputError("Put storage credentials in the environment, not in the URI.")
        return Location(path.rstrip("/"), scheme, query)

    def __str__(self) -> str:
        return self._uri(self.path) if self.scheme else self.path

    def _uri(self, path: str) -> str:
        return f"{self.scheme}://{path}{'?' if self.query else ''}{self.query}"

    def __truediv__(self, name: str) -> "Location":
        return Location(posixpath.join(self.path, name), self.scheme, self.query)

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def parent(self) -> "Location":
        return Location(posixpath.dirname(self.path), self.scheme, self.query)

    @property
    def fs(self) -> "pyarrow.fs.FileSystem":
        return _file_system(self._uri(quote(self.path.split("/")[0])) if self.scheme else "")

    def _type(self) -> str:
        return str(self.fs.get_file_info(self.path).type.name)

    def exists(self) -> bool:
        return self._type() != "NotFound"

    def is_file(self) -> bool:
        return self._type() == "File"

    def names(self) -> list[str]:
        """What a folder holds, sorted, without writes that never finished; empty if it is absent."""
        from pyarrow.fs import FileSelector

        entries = self.fs.get_file_info(FileSelector(self.path, allow_not_found=True))
        return sorted(entry.base_name for entry in entries if not entry.base_name.endswith(PARTIAL))

    def open(self) -> "pa.NativeFile":
        return self.fs.open_input_file(self.path)

    def read(self) -> bytes:
        with self.open() as file:
            return bytes(file.read())

    def write(self, content: bytes | str) -> None:
        with self.writer() as file:
            file.write(content.encode() if isinstance(content, str) else content)

    @contextmanager
    def writer(self) -> Iterator[IO[bytes]]:
        """Readers see the old content or all of the new, whenever the writer dies."""
        if self.scheme:  # an object store publishes an object only when its upload completes
            with tempfile.TemporaryFile() as spool:
                yield spool
                spool.seek(0)
                with self.fs.open_output_stream(self.path, compression=None) as stream:
                    shutil.copyfileobj(spool, stream)
            return
        partial = Path(f"{self.path}.{uuid.uuid4().hex[:8]}{PARTIAL}")
        partial.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(self.path)
        except OSError as error:
            raise OSError(error.errno, error.strerror or str(error), self.path) from None
        finally:
            partial.unlink(missing_ok=True)

    def remove(self) -> None:
        if self.is_file():
            self.fs.delete_file(self.path)
        elif self.exists():
            self.fs.delete_dir(self.path)


Place = str | os.PathLike[str] | Location

"""Arrays from users' files: never unpickled, and bounded in size before they are read."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from pt2pc_ray.config import limits
from pt2pc_ray.errors import InputError


@contextmanager
def reading(file: Path) -> Iterator[None]:
    """Turns the many ways in which a damaged file fails into an error that names it."""
    try:
        yield
    except InputError as error:
        raise InputError(str(error) if str(file) in str(error) else f"{file}: {error}.") from None
    except (OSError, ValueError, EOFError, LookupError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        cause = getattr(error, "strerror", None) or str(error)
        if "allow_pickle" in cause or "Python objects" in cause or "pickled" in cause:
            cause = "it holds Python objects or isn't a NumPy file, and only numeric arrays are read"
        raise InputError(f"{file} can't be read: {cause.rstrip('.')}.") from None


def read_npy(file: Path) -> np.ndarray:
    """Mapped, so that a large file costs no memory."""
    with reading(file):
        return np.lib.format.open_memmap(file, mode="r")


def read_npz(file: Path, name: str, limit: int = limits.SHAPE_BYTES) -> np.ndarray:
    with reading(file), zipfile.ZipFile(file) as archive:
        if f"{name}.npy" not in archive.namelist():
            raise InputError(f"it has no array named '{name}'")
        limits.check_size(file, archive.getinfo(f"{name}.npy").file_size, limit)
        with archive.open(f"{name}.npy") as stream:
            return np.lib.format.read_array(stream, allow_pickle=False)


def npz_names(file: Path) -> list[str]:
    with reading(file), zipfile.ZipFile(file) as archive:
        return [name.removesuffix(".npy") for name in archive.namelist()]


def xyz(values: np.ndarray) -> np.ndarray:
    """[..., points, 3] float32 from the first three columns; the rest are normals or colours."""
    if values.ndim >= 2 and values.shape[-2] == 3 and values.shape[-1] > 16:
        values = values.swapaxes(-1, -2)  # channels first, as convolutions have them
    if values.dtype.kind not in "fiu" or values.ndim < 2 or not 3 <= values.shape[-1] <= 16 or not values.size:
        raise InputError(f"expected rows of x, y, z, got {values.dtype} of shape {list(values.shape)}")
    with np.errstate(over="ignore"):
        points = np.array(values[..., :3], np.float32)
    if not np.isfinite(points).all():
        raise InputError("some coordinates are NaN or infinite")
    return points

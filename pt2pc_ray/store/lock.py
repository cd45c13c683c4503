"""One writer a folder among this machine's processes. The system frees the lock when its owner dies."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from pt2pc_ray.errors import InputError
from pt2pc_ray.store.location import Location
from pt2pc_ray.store.manifest import digest


def busy(folder: Location) -> InputError:
    return InputError(f"Another command is writing {folder}. Wait for it, or choose another --out.")


@contextmanager
def sole_writer(folder: Location) -> Iterator[None]:
    if folder.scheme:
        file = str(user_cache_path("pt2pc_ray") / "locks" / digest(str(folder)))
    else:
        file = (folder / ".lock").path
    lock = FileLock(file)
    try:
        lock.acquire(timeout=2)
    except Timeout:
        raise busy(folder) from None
    try:
        yield
    finally:
        lock.release()

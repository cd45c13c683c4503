"""Clouds as PLY, and arrays as an npz that is written piece by piece."""

import shutil
import tempfile
import zipfile
from typing import IO, Self

import numpy as np

from pt2pc_ray.render.colours import point_colours
from pt2pc_ray.store.location import Location
from pt2pc_ray.trees.tree import PartTree


def ply(points: np.ndarray, tree: PartTree | None, leaves: np.ndarray | None) -> bytes:
    """Binary, coloured by label, with each point's leaf as the property `leaf`."""
    rows = np.zeros(len(points), [("xyz", "<f4", 3), ("rgb", "u1", 3), ("leaf", "<i4")])
    rows["xyz"], rows["rgb"], rows["leaf"] = (
        points,
        point_colours(len(points), tree, leaves),
        -1 if leaves is None else leaves,
    )
    header = [
        "ply", "format binary_little_endian 1.0", *([f"comment tree {tree}"] if tree else []),
        f"element vertex {len(points)}", *(f"property float {axis}" for axis in "xyz"),
        *(f"property uchar {colour}" for colour in ("red", "green", "blue")), "property int leaf", "end_header\n",
    ]  # fmt: skip
    return "\n".join(header).encode() + rows.tobytes()


class ArchiveWriter:
    """An npz whose arrays grow along their first axis. They wait on disk, and it appears whole at the end."""

    def __init__(self, file: Location) -> None:
        self.file, self.rows = file, 0
        self.spools: dict[str, tuple[IO[bytes], np.dtype, tuple[int, ...]]] = {}

    def append(self, arrays: dict[str, np.ndarray]) -> None:
        for name, array in arrays.items():
            if name not in self.spools:  # beside the output: the system's temporary folder may be memory
                spool: IO[bytes] = tempfile.TemporaryFile(dir=None if self.file.scheme else self.file.parent.path)  # noqa: SIM115
                self.spools[name] = spool, array.dtype, array.shape[1:]
            spool, dtype, shape = self.spools[name]
            assert (array.dtype, array.shape[1:]) == (dtype, shape)
            spool.write(np.ascontiguousarray(array).data)
        self.rows += len(array)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure is None:
            with self.file.writer() as file, zipfile.ZipFile(file, "w") as archive:
                for name, (spool, dtype, shape) in self.spools.items():
                    with spool, archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                        header = {"descr": dtype.str, "fortran_order": False, "shape": (self.rows, *shape)}
                        np.lib.format.write_array_header_1_0(member, header)
                        spool.seek(0)
                        shutil.copyfileobj(spool, member, 2**22)
        for spool, _dtype, _shape in self.spools.values():
            spool.close()

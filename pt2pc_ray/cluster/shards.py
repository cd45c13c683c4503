"""Training rows through Ray Data: each worker gets a fixed run of them, and none is dropped."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import pyarrow as pa
import ray
from ray.data import DataIterator
from ray.train import DataConfig

from pt2pc_ray.cluster.resources import Cluster
from pt2pc_ray.cluster.session import quiet_data
from pt2pc_ray.data import record
from pt2pc_ray.data.dataset import Dataset, read_shapes
from pt2pc_ray.data.shape import Shape
from pt2pc_ray.errors import InputError
from pt2pc_ray.store.location import Location
from pt2pc_ray.training.batch import share


def training_rows(dataset: Dataset, part_points: int, workers: int) -> dict[str, Any]:
    """A data set a rank, with parts already thinned. Materialised, since workers will hold every CPU."""
    quiet_data()
    ids = dataset.ids("train")
    ends = list(accumulate(share(len(ids), workers, rank) for rank in range(workers)))
    files = [{"file": str(file), "ids": rows} for file, rows in dataset.files(ids)]

    def read(batch: pa.Table) -> Iterator[pa.Table]:
        for row in batch.to_pylist():
            yield record.to_table(read_shapes(Location.of(row["file"]), row["ids"], part_points))

    pool = ray.data.TaskPoolStrategy(size=Cluster.now().cores)
    rows = ray.data.from_items(files, override_num_blocks=len(files))
    try:
        rows = rows.map_batches(read, batch_size=None, batch_format="pyarrow", compute=pool).materialize()
    except Exception as error:
        if cause := _input_error(error):
            raise cause from None
        raise
    return {str(rank): part for rank, part in enumerate(rows.split_at_indices(ends[:-1]) if workers > 1 else [rows])}


def _input_error(error: BaseException | None) -> InputError | None:
    while error is not None and type(error) is not InputError:
        error = getattr(error, "cause", None) or error.__cause__
    return error  # type: ignore[return-value]


class ByRank(DataConfig):
    """Train's own split drops rows to even out the shards, and deals them anew after a restart."""

    def __init__(self) -> None:
        super().__init__(datasets_to_split=[])

    def configure(self, datasets: dict[str, Any], world_size: int, *_: Any, **__: Any) -> list[dict[str, DataIterator]]:
        return [{name: rows.iterator() for name, rows in datasets.items()} for _ in range(world_size)]


def shapes_of(rows: DataIterator) -> Iterator[Shape]:
    for table in rows.iter_batches(batch_size=None, batch_format="pyarrow"):  # type: ignore[arg-type]
        yield from record.from_table(table)

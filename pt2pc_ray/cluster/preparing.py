"""`prepare`: chunks of a source, read in parallel by Ray Data."""

import os
import pickle
from typing import Any

import ray

from pt2pc_ray.cluster import paths
from pt2pc_ray.cluster.desk import writing
from pt2pc_ray.cluster.resources import Cluster, require_shared, wait_for_room
from pt2pc_ray.cluster.session import quiet_data, session
from pt2pc_ray.config.prepare import PrepareConfig
from pt2pc_ray.data.dataset import Dataset
from pt2pc_ray.data.preparation import Preparation
from pt2pc_ray.errors import RunError
from pt2pc_ray.render.terminal import meter, say
from pt2pc_ray.store.location import Location, Place


def prepare(source: str | os.PathLike[str], out: Place, workers: int | None = None, **settings: Any) -> Dataset:
    """Write `source` as a data set in `out`, or finish doing so. `settings` are `PrepareConfig`'s."""
    name = "synthetic" if source == "synthetic" else str(paths.existing(source))
    plan = Preparation(name, paths.output(out), PrepareConfig.checked(settings, "Settings"))
    if not plan.finished():
        with session(), writing(plan.out):
            require_shared(plan.out, *([] if name == "synthetic" else [Location.of(name)]))
            if not plan.finished():  # another command may have held the folder until now
                _write_chunks(plan, workers)
                plan.finish()
    return Dataset(plan.out)


def default_dataset(beside: Location) -> Dataset:
    """The synthetic chairs, next to an output so that they are on the same storage."""
    folder = beside.parent / "synthetic-chairs"
    say(f"No --data was given, so this uses the synthetic chairs in {folder}.")
    return prepare("synthetic", folder)


def _write_chunks(plan: Preparation, workers: int | None) -> None:
    wait_for_room(workers or 1, 1, False, 600)
    quiet_data()
    out, todo = plan.out, plan.begin()

    def write(row: dict[str, bytes]) -> dict[str, str]:
        try:
            pickle.loads(row["chunk"]).write(out)  # pickled a moment ago, by this command
        except OSError as error:
            return {"error": str(error)}
        return {"error": ""}

    if not todo:
        return
    chunks = ray.data.from_items([{"chunk": pickle.dumps(chunk)} for chunk in todo], override_num_blocks=len(todo))
    pool = ray.data.TaskPoolStrategy(size=workers or Cluster.now().cores)
    with meter("prepare") as report:
        first = len(plan.chunks) - len(todo) + 1
        for done, row in enumerate(chunks.map(write, compute=pool).iter_rows(), first):
            if row["error"]:
                raise RunError(f"Can't write to {out}: {row['error']}. The same command continues from here.")
            report(done / len(plan.chunks), f"{done} of {len(plan.chunks)} shards")

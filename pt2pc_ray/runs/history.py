"""A run's logged values: `metrics.jsonl`, and the same as TensorBoard events."""

import json
import tempfile
from pathlib import Path

from pt2pc_ray.store.location import Location

Record = dict[str, float]  # step, seconds, and named values
FILE = "metrics.jsonl"


def read_history(run: Location) -> list[Record]:
    return [json.loads(line) for line in (run / FILE).read().splitlines()] if (run / FILE).is_file() else []


class History:
    """Opened at the step of a checkpoint; whatever was logged after that is about to be done again."""

    def __init__(self, run: Location, step: int) -> None:
        self.run = run
        self.records = [record for record in read_history(run) if record["step"] <= step]
        self._saved = len(self.records)
        for name in (run / "tensorboard").names():
            if (last := name.rsplit(".", 1)[-1]).isdecimal() and int(last) > step:
                (run / "tensorboard" / name).remove()

    def save(self) -> None:
        """Object stores can't append, so the JSONL is rewritten and each save adds an event file."""
        from tensorboardX import SummaryWriter

        if not (fresh := self.records[self._saved :]):
            return
        (self.run / FILE).write("".join(json.dumps(record) + "\n" for record in self.records))
        with tempfile.TemporaryDirectory() as scratch:
            with SummaryWriter(scratch) as writer:
                for record in fresh:
                    for key in record.keys() - {"step"}:
                        writer.add_scalar(key, record[key], int(record["step"]))
            name = f"events.out.tfevents.{int(fresh[-1]['step']):010d}"
            (self.run / "tensorboard" / name).write(next(Path(scratch).iterdir()).read_bytes())
        self._saved = len(self.records)

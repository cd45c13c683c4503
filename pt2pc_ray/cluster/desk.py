"""A named actor that makes a command the only writer of a folder, and carries its workers' reports.

It dies with the command that owns it, and workers stop once they can't reach it.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import ray
from ray.actor import ActorHandle
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from pt2pc_ray.store.location import Location
from pt2pc_ray.store.lock import busy, sole_writer
from pt2pc_ray.store.manifest import digest

_HANDOVER_SECONDS = 15  # a killed owner's actor takes a moment to go


@ray.remote(num_cpus=0)
class Desk:
    def __init__(self) -> None:
        self.messages: list[Any] = []

    def post(self, message: Any) -> None:
        self.messages.append(message)

    def collect(self) -> list[Any]:
        messages, self.messages = self.messages, []
        return messages


@contextmanager
def writing(folder: Location) -> Iterator[ActorHandle]:
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    options = Desk.options(name=digest(str(folder)), namespace="pt2pc_ray", scheduling_strategy=here)  # type: ignore[attr-defined]
    with sole_writer(folder):
        deadline = time.monotonic() + _HANDOVER_SECONDS
        while True:
            try:
                desk = options.remote()
                break
            except ValueError:  # the name is taken
                if time.monotonic() > deadline:
                    raise busy(folder) from None
                time.sleep(0.5)
        try:
            yield desk
        finally:
            ray.kill(desk)

"""What the cluster has, what fits on it, and whether its nodes see the same files."""

import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from pt2pc_ray.cluster.local import REAL_CORES
from pt2pc_ray.errors import InputError
from pt2pc_ray.render.terminal import duration, say
from pt2pc_ray.store.location import Location


@dataclass(frozen=True)
class Node:
    id: str
    address: str
    slots: int
    cores: int
    gpus: int


@dataclass(frozen=True)
class Cluster:
    nodes: Sequence[Node]

    @staticmethod
    def now() -> "Cluster":
        nodes = []
        for node in (node for node in ray.nodes() if node["Alive"]):
            slots, gpus = (int(node["Resources"].get(name, 0)) for name in ("CPU", "GPU"))
            nodes.append(
                Node(
                    node["NodeID"],
                    node["NodeManagerAddress"],
                    slots,
                    int(node["Labels"].get(REAL_CORES, slots)),
                    gpus,
                )
            )
        return Cluster(nodes)

    @property
    def cores(self) -> int:
        return sum(node.cores for node in self.nodes)

    @property
    def gpus(self) -> int:
        return sum(node.gpus for node in self.nodes)

    @property
    def on_loopback(self) -> bool:
        return all(node.address.startswith("127.") or node.address == "::1" for node in self.nodes)

    def device(self, asked: str) -> str:
        if asked == "cuda" and not self.gpus and not _ceiling("GPU"):
            raise InputError("--device cuda was asked for, and there is no GPU here. Use --device cpu.")
        return ("cuda" if self.gpus or _ceiling("GPU") else "cpu") if asked == "auto" else asked

    def room(self, cpus: int, gpu: bool, real: bool = False) -> int:
        """How many workers of this size fit; with `real`, without two sharing a core."""
        by_cpu = [(node.cores if real else node.slots) // cpus if cpus <= node.cores else 0 for node in self.nodes]
        return sum(min(fit, node.gpus) if gpu else fit for fit, node in zip(by_cpu, self.nodes))

    def less_a_slot(self) -> "Cluster":
        """With one CPU slot taken, on the node where that costs the most."""
        taken = min((node for node in self.nodes if node.slots), key=lambda node: (-node.gpus, node.slots))
        return Cluster([replace(node, slots=node.slots - (node is taken)) for node in self.nodes])

    def cpus_each(self, workers: int, gpu: bool) -> int:
        """The most cores that each of `workers` can have to itself; GPU workers have no use for many."""
        most = min(8 if gpu else 1024, max(node.cores for node in self.nodes))
        return next((cpus for cpus in range(most, 1, -1) if self.room(cpus, gpu, real=True) >= workers), 1)


def _ceiling(resource: str) -> float:
    """How much an autoscaler may provide; 0 on a cluster of fixed size."""
    return (ray._private.state.state.get_max_resources_from_cluster_config() or {}).get(resource, 0)


def wait_for_room(workers: int, cpus: int, gpu: bool, limit: float, replacing: bool = False) -> None:
    """Ray would wait for ever, silently. Refuse what can never fit, and wait visibly for what may."""
    bundle = {"CPU": cpus} | ({"GPU": 1} if gpu else {})
    deadline, announced = time.monotonic() + limit, False
    try:
        while (cluster := Cluster.now()).room(cpus, gpu) < workers:
            problem = (
                f"{workers} workers of {cpus} CPU{' and 1 GPU' if gpu else ''} don't fit: "
                f"the cluster has {cluster.cores} cores and {cluster.gpus} GPUs, which hold {cluster.room(cpus, gpu)}."
            )
            growing = all(_ceiling(name) >= workers * amount for name, amount in bundle.items())
            if not (growing or replacing) or time.monotonic() > deadline:
                raise InputError(f"{problem} Ask for fewer.")
            if not announced:
                say(f"{problem} Waiting up to {duration(limit)} for more nodes.")
                announced = True
                ray.autoscaler.sdk.request_resources(bundles=[bundle] * workers)
            time.sleep(1)
    finally:
        if announced:
            ray.autoscaler.sdk.request_resources(bundles=[])


@ray.remote(num_cpus=0)
def _unseen(locations: list[Location]) -> list[Location]:
    return [location for location in locations if not location.exists()]


def require_shared(out: Location, *inputs: Location) -> None:
    """Every working node must see a file that was just written in `out`, and the inputs."""
    here = ray.get_runtime_context().get_node_id()
    others = [node for node in Cluster.now().nodes if node.slots and node.id != here]
    if not others:
        return
    probe = out / f"{uuid.uuid4().hex}.partial"
    probe.write(b"")
    try:
        asked = [
            _unseen.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node.id, soft=True)).remote(
                [probe, *inputs]
            )
            for node in others
        ]
        for node, unseen in zip(others, ray.get(asked)):
            if unseen:
                raise InputError(
                    f"The node {node.address} can't see {out if unseen[0] == probe else unseen[0]}. On several nodes, "
                    "use storage that they share: a network mount at the same path, or an s3:// URI."
                )
    finally:
        probe.remove()

"""Running one job on Ray Train. Lost workers and nodes are retried; errors in the job itself are not."""

import os
import queue
import re
import tempfile
import threading
import time
import traceback
import uuid
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import ray
import torch
from ray.actor import ActorHandle
from ray.train import FailureConfig, RunConfig, ScalingConfig
from ray.train.torch import TorchConfig, TorchTrainer, get_device
from ray.util.placement_group import PlacementGroup, get_current_placement_group, remove_placement_group

from pt2pc_ray.cluster.rendezvous import FileRendezvous
from pt2pc_ray.cluster.resources import Cluster, wait_for_room
from pt2pc_ray.cluster.shards import ByRank, shapes_of, training_rows
from pt2pc_ray.data.dataset import Dataset
from pt2pc_ray.errors import InputError, RunError
from pt2pc_ray.render.terminal import duration, say
from pt2pc_ray.training.loop import Job, Report, train_shard
from pt2pc_ray.training.team import Team

WIND_DOWN_SECONDS = 10
# How a surviving worker learns that another has gone.
_PEER_LOST = re.compile(r"gloo/|NCCL|Connection (closed|reset) by peer")


def _work(arguments: dict[str, Any]) -> None:
    job, desk = arguments["job"], arguments["desk"]
    try:
        torch.set_num_threads(job.manifest.config.cpus_per_worker)
        team = Team.joined(get_device())
        if team.rank == 0:
            ray.get(desk.post.remote(get_current_placement_group()))
        shard = shapes_of(ray.train.get_dataset_shard(str(team.rank)))
        # Waiting for the desk's answer means that a worker whose command has died writes nothing more.
        train_shard(job, shard, team, lambda report: ray.get(desk.post.remote(asdict(report))))
    except (InputError, RunError) as error:
        ray.get(desk.post.remote(error))
        raise
    except Exception as error:
        if not isinstance(error, ray.exceptions.RayError | torch.distributed.DistError) and not _PEER_LOST.search(
            str(error)
        ):
            ray.get(desk.post.remote(RunError(f"A worker failed:\n{traceback.format_exc()}")))
        raise


def fit(job: Job, dataset: Dataset, desk: ActorHandle, on_report: Callable[[Report], None]) -> None:
    config, failures = job.manifest.config, 0
    seen_at = time.monotonic()

    def watch(report: Report) -> None:
        nonlocal failures, seen_at
        failures, seen_at = 0 if report.saved else failures, time.monotonic()
        on_report(report)

    while True:
        try:
            _attempt(job, dataset, desk, watch)
            (job.folder / "ray").remove()
            return
        except (ray.train.TrainingFailedError, ray.exceptions.RayError) as error:
            if "startup timed out" in str(error) and time.monotonic() - seen_at < config.wait_seconds:
                say(f"The cluster is busy. Waiting up to {duration(config.wait_seconds)} for free workers.")
                continue
            failures += 1
            if failures > config.retries or "startup timed out" in str(error):
                raise RunError(
                    f"Workers keep being lost, or can't start. The same command resumes the run. {error}"
                ) from None
            say(f"A worker or node was lost. Restarting from the last checkpoint ({failures} of {config.retries}).")
            wait_for_room(
                config.workers,
                config.cpus_per_worker,
                config.device == "cuda",
                config.wait_seconds,
                replacing=True,
            )
            seen_at = time.monotonic()


def _attempt(job: Job, dataset: Dataset, desk: ActorHandle, on_report: Callable[[Report], None]) -> None:
    config, storage = job.manifest.config, job.folder / "ray"
    with tempfile.TemporaryDirectory(prefix="pt2pc-meet-") as meeting:
        trainer = TorchTrainer(
            _work,
            train_loop_config={"job": job, "desk": desk},
            torch_config=FileRendezvous(file=os.path.join(meeting, "store"))
            if Cluster.now().on_loopback
            else TorchConfig(),
            scaling_config=ScalingConfig(
                num_workers=config.workers,
                use_gpu=config.device == "cuda",
                resources_per_worker={"CPU": config.cpus_per_worker},
            ),
            # Our checkpoint is the only record of progress, so Ray gets a new name and never resumes.
            run_config=RunConfig(
                name=uuid.uuid4().hex[:8],
                storage_path=storage.path,
                storage_filesystem=storage.fs,
                failure_config=FailureConfig(max_failures=0, controller_failure_limit=0),  # type: ignore[call-arg]
            ),
            datasets=training_rows(dataset, job.kind.part_points(config), config.workers),
            dataset_config=ByRank(),
        )
        _follow(trainer, desk, on_report)


def _follow(trainer: TorchTrainer, desk: ActorHandle, on_report: Callable[[Report], None]) -> None:
    """Fit off the main thread, which shows progress; there Train would also turn Ctrl-C into a success."""
    outcome, faults, reservation = queue.SimpleQueue[BaseException | None](), list[Exception](), None

    def run() -> None:
        try:
            trainer.fit()
            outcome.put(None)
        except BaseException as error:
            outcome.put(error)

    (thread := threading.Thread(target=run, daemon=True)).start()
    try:
        running = True
        while running:
            thread.join(0.5)
            running = thread.is_alive()
            messages: list[Any] = ray.get(desk.collect.remote())
            for message in messages:
                if isinstance(message, PlacementGroup):
                    reservation = message
                elif isinstance(message, Exception):
                    faults.append(message)
                else:
                    on_report(Report(**message))
    finally:
        # Stopped from outside. Train's reservation outlives its owner, and on a head with no dashboard
        # nothing would free it. Removing it ends the workers, and Train then tidies up.
        if thread.is_alive() and reservation:
            remove_placement_group(reservation)
            thread.join(WIND_DOWN_SECONDS)
    if failure := faults[0] if faults else outcome.get():
        raise failure

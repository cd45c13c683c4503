"""Attaching to a cluster when there is one, and otherwise running a private one on loopback."""

import logging
import os
import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest import mock

import psutil
import ray
from ray._private import ray_constants, services

from pt2pc_ray.cluster import local
from pt2pc_ray.cluster.local import REAL_CORES, SLOTS_PER_CORE, loopback_environment, restore_home
from pt2pc_ray.errors import RunError

_QUIET = {"logging_level": logging.ERROR, "log_to_driver": False}
# Nobody can watch a private head, and it can't be preempted; each of these costs a process or a poll.
_LEAN = dict.fromkeys(
    (
        "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER",
        "RAY_TRAIN_METRICS_ENABLED",
        "RAY_enable_metrics_collection",
        "RAY_task_events_report_interval_ms",
    ),
    "0",
)


@contextmanager
def session() -> Iterator[None]:
    """Ray is running inside this block. Whatever it started, it ends."""
    if ray.is_initialized():
        yield
        return
    interrupt = signal.getsignal(signal.SIGTERM)
    try:
        with _attached(address) if (address := _known_cluster()) else _private():
            yield
    finally:
        if interrupt is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, interrupt)  # Ray installs a handler of its own


def _known_cluster() -> str | None:
    """RAY_ADDRESS, or a live `ray start`. Not Ray's own "auto", which also finds other commands' private heads."""
    if address := os.environ.get("RAY_ADDRESS"):
        return None if address == "local" else address
    recorded = services.find_bootstrap_address(None)
    return recorded if recorded in services.find_gcs_addresses() else None


@contextmanager
def _attached(address: str) -> Iterator[None]:
    try:
        ray.init(address, runtime_env={"env_vars": home} if (home := restore_home()) else None, **_QUIET)  # type: ignore[arg-type]
    except (ConnectionError, ray.exceptions.RayError) as error:
        raise RunError(
            f"Can't attach to the Ray cluster at {address}: {error} Set RAY_ADDRESS=local to run without it."
        ) from None
    try:
        yield
    finally:
        ray.shutdown()


@contextmanager
def _private() -> Iterator[None]:
    before = set(psutil.Process().children())
    cores = min(local.cores(), int(ray._private.utils.get_num_cpus()))  # affinity, and a container's quota
    home = {"HOME": str(Path.home())}
    with (
        tempfile.TemporaryDirectory(prefix="pt2pc-head-") as private_home,
        mock.patch.dict(os.environ, loopback_environment(Path(private_home)) | _LEAN),
        mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),  # read when Ray was imported
    ):
        try:
            ray.init(
                "local",
                num_cpus=SLOTS_PER_CORE * cores,
                labels={REAL_CORES: str(cores)},
                include_dashboard=False,
                runtime_env={"env_vars": home},
                _system_config={"enable_worker_prestart": False, "prestart_worker_first_driver": False},
                **_QUIET,  # type: ignore[arg-type]
            )
            restore_home()
            yield
        finally:
            heads = [child for child in psutil.Process().children() if child not in before and _is_ray(child)]
            started = heads + [process for head in heads for process in _descendants(head)]
            ray.shutdown()
            for process in started:
                with suppress(psutil.NoSuchProcess):
                    process.kill()


def _is_ray(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return any(str(Path(ray.__file__).parent) in word for word in process.cmdline())
    return False


def _descendants(process: psutil.Process) -> list[psutil.Process]:
    with suppress(psutil.Error):
        return process.children(recursive=True)
    return []


def quiet_data() -> None:
    """Ray Data in stable order, without its own bars and logs."""
    context = ray.data.DataContext.get_current()
    context.execution_options.preserve_order = True
    context.enable_progress_bars = context.print_on_execution_start = False
    for name in ("ray.data", "ray.train", "ray.tune"):
        logging.getLogger(name).setLevel(logging.CRITICAL)

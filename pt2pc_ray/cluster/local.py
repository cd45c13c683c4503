"""The environment of a Ray head that stays on this machine. Nothing here imports Ray."""

import os
import secrets
import site
import socket
from pathlib import Path

_REAL_HOME = "PT2PC_REAL_HOME"
REAL_CORES = "pt2pc-cores"  # the label of a head that offers more CPU slots than it has cores
SLOTS_PER_CORE = 2  # the spare ones are for data tasks and sweep drivers, which mostly wait


def loopback_environment(private_home: Path) -> dict[str, str]:
    """Without this a new head asks the cloud metadata addresses who hosts it, and listens on the network.

    The only thing that stops those requests is a launcher config in the head's home. `ray up` owns that
    name in the real home, so the head gets a home of its own.
    """
    private_home.mkdir(parents=True, exist_ok=True)
    (private_home / "ray_bootstrap_config.yaml").write_text("{}\n")
    loopback = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
    return _token_setting() | {
        "HOME": str(private_home),
        _REAL_HOME: str(Path.home()),
        "PYTHONUSERBASE": site.getuserbase(),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
        "RAY_worker_niceness": "0",  # at Ray's 15, any other busy program on a laptop starves the workers
        "GLOO_SOCKET_IFNAME": loopback,
        "NCCL_SOCKET_IFNAME": loopback,
    }


def restore_home() -> dict[str, str]:
    """Under such a head, go back to the real home, where storage settings are; and say how workers can."""
    if home := os.environ.get(_REAL_HOME):
        os.environ["HOME"] = home
    return {"HOME": home} if home else {}


def _token_setting() -> dict[str, str]:
    """The user's usual Ray token, by a path that holds under any home."""
    if "RAY_AUTH_TOKEN" in os.environ or "RAY_AUTH_TOKEN_PATH" in os.environ:
        return {}
    file = Path.home() / ".ray" / "auth_token"
    file.parent.mkdir(mode=0o700, exist_ok=True)
    if not file.exists():
        file.touch(mode=0o600)
        file.write_text(secrets.token_hex(32))
    return {"RAY_AUTH_TOKEN_PATH": str(file)}


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

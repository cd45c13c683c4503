"""A private Ray stays on this machine, and leaves nothing behind."""

import ipaddress
import os
import re
import shutil
import signal
import subprocess
from contextlib import suppress
from unittest import mock

import psutil
import pytest
from ray._common.usage import usage_lib

import pt2pc_ray as pt
from pt2pc_ray.cluster.local import loopback_environment
from tests.support.heads import command, family, kill_family, wait_until


def test_the_private_home_stops_the_metadata_requests(tmp_path):
    """Ray doesn't promise this, so it is checked against the installed version, with the network mocked."""
    with mock.patch.dict(os.environ, loopback_environment(tmp_path)), mock.patch("requests.Session.request") as request:
        usage_lib.get_cluster_config_to_report(os.path.expanduser("~/ray_bootstrap_config.yaml"))
    request.assert_not_called()


def is_loopback(text):
    address = ipaddress.ip_address(text)
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def alive(processes):
    def running(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return list(filter(running, processes))


def options(chairs, tmp_path):
    return [
        "train",
        "--data",
        chairs.folder,
        "--out",
        tmp_path / "run",
        "--workers",
        2,
        "--batch-size",
        4,
        "--checkpoint-seconds",
        1,
    ]


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_it_listens_on_loopback_and_ends_whole(ending, chairs, tmp_path):
    process = subprocess.Popen(
        command(*options(chairs, tmp_path)),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # background shells pass it on ignored
    )
    try:
        wait_until(lambda: list(tmp_path.glob("run/checkpoints/*/checkpoint.json")))
        started = family(process)
        sockets = [c for member in alive(started) for c in member.net_connections() if c.status == psutil.CONN_LISTEN]
        assert len(sockets) > 5 and [c.laddr for c in sockets if not is_loopback(c.laddr.ip)] == []
        os.killpg(process.pid, ending) if ending == signal.SIGINT else process.kill()  # Ctrl-C goes to the group
        output = process.communicate(timeout=60)[0]
        wait_until(lambda: not alive(started), 90)
    finally:
        kill_family(process)
    assert ending == signal.SIGKILL or (process.returncode == 130 and "Traceback" not in output), output
    assert pt.load(tmp_path / "run").progress.step > 0


@pytest.mark.slow
def test_it_sends_nothing_to_any_other_address(chairs, tmp_path):
    """Traced in a network namespace of its own, so that a failure here reaches nobody."""
    if not (shutil.which("strace") and shutil.which("ip")) or subprocess.run(["unshare", "-n", "true"]).returncode:
        pytest.skip("this needs strace, ip, and the right to make a network namespace")
    traced = [
        "strace",
        "-f",
        "--seccomp-bpf",
        "-qq",
        "-e",
        "trace=connect,sendto,sendmsg,sendmmsg",
        "-o",
        tmp_path / "trace",
    ]
    inside = ["unshare", "-n", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    subprocess.run([*inside, *traced, *command(*options(chairs, tmp_path), "--steps", 4)], check=True, timeout=400)
    found = re.findall(r'sin6?_port=htons\((\d+)\).{0,60}?"([0-9a-f.:]+)"', (tmp_path / "trace").read_text())
    # Port 53 is the system's resolver, which libraries ask for this machine's own name.
    assert len(found) > 10 and {(host, port) for port, host in found if not is_loopback(host) and port != "53"} == set()

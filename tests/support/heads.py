"""Real Ray clusters on loopback, which end only the processes that they started."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from pt2pc_ray.cluster.local import loopback_environment

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
STORE_BYTES = 500_000_000
READY = "--block"  # `ray start` prints this once it is up


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=180, pause=0.1):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(pause)
    return found


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def family(process):
    """A process and its descendants."""
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(process.pid)
        return [parent, *parent.children(recursive=True)]
    return []


def titled(processes, word):
    def title(process):
        with suppress(psutil.Error):
            return " ".join(process.cmdline())
        return ""

    return [process for process in processes if word in title(process)]


def kill_family(process):
    for member in family(process):
        with suppress(psutil.NoSuchProcess):
            member.kill()
    process.wait()


def command(*words):
    return [sys.executable, "-m", "pt2pc_ray", *map(str, words)]


class Head:
    """Started by infra/local_head.py. Its own temporary folder keeps other commands from finding it."""

    def __init__(self, cwd, cpus=None):
        self.temp = Path(tempfile.mkdtemp(prefix="ray", dir="/tmp"))  # socket paths must be short
        self.port, self.dashboard, self.cwd, self.nodes = free_port(), free_port(), cwd, []
        self.base = {k: v for k, v in os.environ.items() if k not in ("RAY_ADDRESS", "HOME")}
        self.base["HOME"] = os.environ.get("PT2PC_REAL_HOME") or os.environ["HOME"]
        self.private = self.base | loopback_environment(self.temp / "home") | {"PT2PC_REAL_HOME": self.base["HOME"]}
        self.environment = self.private | {"HOME": self.base["HOME"], "RAY_ADDRESS": f"127.0.0.1:{self.port}"}
        options = [f"--port={self.port}", f"--dashboard-port={self.dashboard}", f"--temp-dir={self.temp}"]
        options += [f"--ray-client-server-port={free_port()}", *([f"--num-cpus={cpus}"] if cpus is not None else [])]
        options += [f"--dashboard-agent-listen-port={free_port()}", "--min-worker-port=0", "--max-worker-port=0"]
        options.append(f"--object-store-memory={STORE_BYTES}")
        self.process = self._start([sys.executable, str(ROOT / "infra/local_head.py"), *options], self.base, cwd)

    def _start(self, words, environment, cwd):
        log = self.temp / f"node{len(self.nodes)}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                words, env=environment | {"PYTHONUNBUFFERED": "1"}, cwd=cwd, stdout=output, stderr=output
            )
        self.nodes.append(process)
        wait_until(lambda: READY in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        return process

    def add_node(self, cpus=1):
        words = [sys.executable, "-m", __name__, f"127.0.0.1:{self.port}", str(cpus)]
        return self._start(words, self.private, self.cwd)

    def processes(self):
        return [member for node in self.nodes for member in family(node)]

    def job(self, *words):
        environment = self.environment | {"RAY_ADDRESS": f"http://127.0.0.1:{self.dashboard}"}
        line = [BIN / "ray", "job", *map(str, words)]
        return subprocess.run(line, env=environment, capture_output=True, text=True, timeout=1500)

    def submit(self, *words, options=()):
        return self.job("submit", *options, "--", "python", *words)

    def start(self, *words):
        """A pt2pc command that attaches to this cluster."""
        return subprocess.Popen(
            command(*words),
            env=self.environment,
            cwd=self.cwd,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for node in reversed(self.nodes):
            kill_family(node)
        shutil.rmtree(self.temp, ignore_errors=True)


def _run_node(address, cpus):
    """`ray start --address` refuses to join on loopback, so this starts what it would."""
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    ports = {"min_worker_port": 0, "max_worker_port": 0, "dashboard_agent_listen_port": free_port()}
    settings = RayParams(
        gcs_address=address, num_cpus=cpus, node_ip_address="127.0.0.1", object_store_memory=STORE_BYTES, **ports
    )
    node = Node(settings, head=False)
    print(READY)
    while node.remaining_processes_alive():
        time.sleep(1)


if __name__ == "__main__":
    _run_node(sys.argv[1], int(sys.argv[2]))

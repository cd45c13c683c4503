"""A Ray head on this machine's loopback, for trying `ray job submit`. Ctrl-C ends it.

    python infra/local_head.py [any options of `ray start`]

A plain `ray start --head` listens on the network and contacts the cloud metadata addresses; this does neither.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from pt2pc_ray.cluster.local import REAL_CORES, SLOTS_PER_CORE, cores, loopback_environment


def main(options: list[str]) -> int:
    if not any(option.startswith("--num-cpus") for option in options):
        options += [f"--num-cpus={SLOTS_PER_CORE * cores()}", f"--labels={REAL_CORES}={cores()}"]
    with tempfile.TemporaryDirectory(prefix="pt2pc-head-") as home:
        environment = os.environ | loopback_environment(Path(home))
        # Jobs say `python`, and must get this one.
        environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), environment.get("PATH", "")])
        command = ["ray", "start", "--head", "--block", "--dashboard-host=127.0.0.1", "--disable-usage-stats", *options]
        with subprocess.Popen(command, env=environment) as head:
            try:
                return head.wait()
            except KeyboardInterrupt:
                head.terminate()
                head.wait()
                return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

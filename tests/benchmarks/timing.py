import multiprocessing
import resource
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

import torch


def seconds(work):
    started = time.perf_counter()
    work()
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter() - started


@dataclass(frozen=True)
class Times:
    runs: tuple

    @property
    def median(self):
        return statistics.median(self.runs)

    def __mul__(self, factor):
        return Times(tuple(run * factor for run in self.runs))

    def __add__(self, other):
        return Times(tuple(a + b for a, b in zip(self.runs, other.runs)))

    def __str__(self):
        value = (
            f"{self.median * 1000:.3g} ms"
            if self.median < 1
            else f"{self.median:,.1f} s"
            if self.median > 10
            else f"{self.median:.2f} s"
        )
        return f"{value} ±{(max(self.runs) - min(self.runs)) / 2 / self.median:.0%}" if len(self.runs) > 1 else value


def alternating(*works, repeats=5, warm=True):
    """Each work's times, taking turns, so that a slow spell of the machine falls on all of them."""
    for work in works if warm else ():
        work()
    return [Times(runs) for runs in zip(*([seconds(work) for work in works] for _ in range(repeats)))]


def line(name, ours, baseline=None, against="", target=""):
    ratio = f"{against} {baseline}: {baseline.median / ours.median:.1f}x" if baseline else against
    print(f"{name:<46} {ours!s:>16}   {ratio}{f' (target {target})' if target else ''}", flush=True)


def _peak(function, arguments):
    function(*arguments)
    if torch.cuda.is_initialized():
        return torch.cuda.max_memory_allocated()
    if sys.platform == "linux":  # getrusage would carry the parent's peak over
        with open("/proc/self/status") as status:
            return next(int(row.split()[1]) for row in status if row.startswith("VmHWM")) * 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def peak_bytes(function, *arguments):
    """In a process of its own, imports included."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_peak, function, arguments).result()

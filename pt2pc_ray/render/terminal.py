"""Messages, tables and progress: a live bar in a terminal, and plain lines in a log."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from rich.table import Table

Meter = Callable[[float, str], None]  # takes the share done, and a note
_LINE_SECONDS = 15


def say(message: str) -> None:
    print(message, flush=True)


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def show_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for n, title in enumerate(header):
        table.add_column(title, justify="right" if n else "left", overflow="fold")
    for row in rows:
        table.add_row(*row)
    Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 200).print(table)


@contextmanager
def meter(title: str) -> Iterator[Meter]:
    """The time left comes from the pace since the first report, so a resumed start doesn't skew it."""
    first: list[float] = []
    last_line = -float("inf")
    columns = (
        TextColumn(title, markup=False),
        BarColumn(20),
        TaskProgressColumn(),
        TextColumn("{task.description}", markup=False),
    )
    with Progress(*columns, disable=not sys.stdout.isatty(), refresh_per_second=2) as bar:
        task = bar.add_task("starting", total=1)

        def report(share: float, note: str) -> None:
            nonlocal last_line
            now, share = time.monotonic(), min(share, 1)
            first.extend([] if first else [now, share])
            if first[1] < share < 1:
                note = f"{duration((now - first[0]) * (1 - share) / (share - first[1]))} left, {note}"
            bar.update(task, completed=share, description=note)
            if bar.disable and (now - last_line > _LINE_SECONDS or share == 1):
                last_line = now
                say(f"{title}: {share:.0%}, {note}")

        yield report

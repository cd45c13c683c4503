"""Failures that reach a user as one message, with no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A file, an option or an argument is wrong; the message says which, and why."""


class RunError(RuntimeError):
    """Work on valid input could not finish; the message says what state it is in."""


class Diverged(RunError):
    """A loss or a weight stopped being finite."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence naming the nearest known word, to append to a message; empty if none is near."""
    nearest = get_close_matches(word, sorted(known), n=1, cutoff=0.5)
    return f" Did you mean '{nearest[0]}'?" if nearest else ""

"""Pieces of an evaluation on a pool of actors. A dead actor is replaced, and its piece is done again."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from typing import Any

import ray
import torch

from pt2pc_ray.errors import InputError, RunError
from pt2pc_ray.evaluation.scoring import Piece, Scorer, Setup
from pt2pc_ray.render.terminal import say

_ATTEMPTS = 3  # a piece that kills this many actors is at fault itself


@ray.remote
class ScoringActor:
    def __init__(self, setup: Setup, threads: int, device: str) -> None:
        self.arguments, self.threads, self.scorer = (setup, torch.device(device)), threads, None

    def run(self, piece: Piece) -> bytes | InputError:
        try:
            torch.set_num_threads(self.threads)
            self.scorer = self.scorer or Scorer(*self.arguments)  # type: ignore[assignment]
            return self.scorer.run(piece)  # type: ignore[attr-defined]
        except InputError as error:
            return error


def score(setup: Setup, pieces: Sequence[Piece], actors: int, cpus: int, device: str) -> Iterator[tuple[Piece, bytes]]:
    """Each piece with its result, in the order in which they finish."""
    shared, waiting, deaths = ray.put(setup), deque(pieces), Counter[Piece]()
    running: dict[ray.ObjectRef, tuple[Any, Piece]] = {}

    def feed(actor: Any = None) -> None:
        if waiting:
            kind = ScoringActor.options(num_cpus=cpus, num_gpus=int(device == "cuda"), scheduling_strategy="SPREAD")  # type: ignore[attr-defined]
            actor, piece = actor or kind.remote(shared, cpus, device), waiting.popleft()
            running[actor.run.remote(piece)] = actor, piece
        elif actor:
            ray.kill(actor)  # its cores may be what a replacement is waiting for

    try:
        for _ in range(actors):
            feed()
        while running:
            (done,), _ = ray.wait(list(running))
            actor, piece = running.pop(done)
            try:
                result = ray.get(done)
            except ray.exceptions.RayTaskError as error:
                raise RunError(f"Scoring failed:\n{error}") from None
            except ray.exceptions.RayError as error:
                deaths[piece] += 1
                if deaths[piece] == _ATTEMPTS:
                    raise RunError(
                        f"Actors keep dying. The same command continues from the finished pieces. {error}"
                    ) from None
                say("An actor was lost; its piece is being done again.")
                waiting.appendleft(piece)
                feed()
                continue
            if isinstance(result, InputError):
                raise result
            feed(actor)
            yield piece, result
    finally:
        for actor, _piece in running.values():
            ray.kill(actor)

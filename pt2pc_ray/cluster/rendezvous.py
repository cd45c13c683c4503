"""A torch process group that meets through a file: the usual TCP store listens on every interface."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import ray
from ray.train.torch import TorchConfig, get_device
from ray.train.torch.config import _TorchBackend


@dataclass
class FileRendezvous(TorchConfig):
    file: str = ""

    @property
    def backend_cls(self) -> type["_FileBackend"]:
        return _FileBackend


def _join(backend: str, file: str, rank: int, size: int, timeout: int) -> None:
    import torch

    if backend == "nccl":
        torch.cuda.set_device(get_device())
    store = torch.distributed.FileStore(file, size)
    torch.distributed.init_process_group(
        backend, store=store, rank=rank, world_size=size, timeout=timedelta(seconds=timeout)
    )


class _FileBackend(_TorchBackend):
    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        config, size = backend_config, len(worker_group)
        if size > 1:
            joins = (
                worker_group.execute_single_async(
                    rank, _join, config.backend, config.file, rank, size, config.timeout_s
                )
                for rank in range(size)
            )
            ray.get(list(joins))

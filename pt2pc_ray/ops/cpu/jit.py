"""Compiling kernels once a machine, and running them on this process's share of the cores."""

import hashlib
import os
import sys
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import UserWideCacheLocator
from platformdirs import user_cache_path


@cache
def _cache_folder() -> str:
    # Kernels inline one another across files, so any change must recompile them all.
    sources = b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py")))
    root = Path(numba.config.CACHE_DIR or user_cache_path("pt2pc_ray"))  # type: ignore[attr-defined]
    return str(root / "kernels" / hashlib.sha256(sources).hexdigest()[:16])


class ContentLocator(UserWideCacheLocator):
    """Numba keys its cache by source path, and Ray unpacks every job at a new one."""

    def get_cache_path(self) -> str:
        return _cache_folder()

    def get_source_stamp(self) -> int:
        return 0


def _compile(function: Callable[..., Any], **options: Any) -> Any:
    config: Any = numba.config
    usual, config.CACHE_LOCATOR_CLASSES = config.CACHE_LOCATOR_CLASSES, f"{__name__}.ContentLocator"
    try:
        return numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function)
    finally:
        config.CACHE_LOCATOR_CLASSES = usual


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """A single-threaded kernel, callable from Python and from other kernels."""
    return lambda function: _compile(function, **options)


def parallel_kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """A kernel with a `prange`, on as many threads as torch uses, or else as Ray allots."""

    def decorate(function: Callable[..., Any]) -> Any:
        # Only `prange` is parallel: turning array expressions into loops as well triples compile time.
        loops = dict.fromkeys(("comprehension", "reduction", "inplace_binop", "setitem", "numpy", "stencil"), False)
        compiled = _compile(function, parallel={**loops, "fusion": False, "prange": True}, **options)

        @wraps(function)
        def run(*arguments: Any) -> Any:
            torch, most = sys.modules.get("torch"), numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
            threads = torch.get_num_threads() if torch else int(os.environ.get("OMP_NUM_THREADS") or most)
            numba.set_num_threads(min(threads, most))
            if torch and torch.get_num_threads() != threads:  # Numba's first start resets OpenMP's count
                torch.set_num_threads(threads)
            return compiled(*arguments)

        return run

    return decorate

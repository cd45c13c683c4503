"""The Triton kernels without a card: their logic in the interpreter, and their compilation for sm_90."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

triton = pytest.importorskip("triton")


def test_the_ops_cases_pass_in_the_interpreter():
    """The interpreter is chosen when Triton is imported, so this takes a process of its own."""
    words = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-k",
        "interpreted",
        str(Path(__file__).parent),
        "-p",
        "no:cacheprovider",
    ]
    done = subprocess.run(words, env=os.environ | {"TRITON_INTERPRET": "1"}, capture_output=True, text=True)
    assert done.returncode == 0 and "skipped" not in done.stdout, done.stdout


def kernels():
    from pt2pc_ray.ops.gpu import farthest, nearest, winners

    return {
        "farthest": (farthest.farthest_kernel, "*fp32 *i64 *fp32 *i64 i32", {"BLOCK": 4096}),
        "nearest": (
            nearest.cheapest_kernel,
            "*fp32 *fp32 *fp32 *i64 *fp32 i32 i32",
            {"PRICED": False, "QUERIES": 32, "POINTS": 128},
        ),
        "bids": (
            nearest.cheapest_kernel,
            "*fp32 *fp32 *fp32 *i64 *fp32 i32 i32",
            {"PRICED": True, "QUERIES": 32, "POINTS": 128},
        ),
        "winners": (
            winners.winners_kernel,
            "*bf16 *bf16 *i32 i32 i32 i32",
            {"WIDTH": 128, "POINTS": 64, "CHANNELS": 64},
        ),
    }


@pytest.mark.parametrize("name", ["farthest", "nearest", "bids", "winners"])
def test_each_kernel_compiles_for_sm_90(name):
    from triton.backends.compiler import GPUTarget

    kernel, types, constants = kernels()[name]
    signature = dict(zip(kernel.arg_names, types.split())) | dict.fromkeys(constants, "constexpr")
    source = triton.compiler.ASTSource(kernel, signature, constants)
    compiled = triton.compile(
        source, target=GPUTarget("cuda", 90, 32), options={"num_warps": 16 if name == "farthest" else 4}
    )
    assert "sm_90" in compiled.asm["ptx"] and compiled.asm["cubin"]

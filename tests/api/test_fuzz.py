"""Wrong and extreme arguments give the documented exceptions, and never a hang or an abort.

`ARRAY_API_GPU_FUZZ_CALLS=100000` makes that many calls on each device.
"""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import on_hardware

import array_api_gpu as xp

# On a GPU nearly every call that succeeds compiles a kernel.
CALLS = {"cpu": 5000, "gpu": 2000 if on_hardware() else 400}


@pytest.mark.parametrize("name", CALLS)
def test_only_documented_exceptions(name):
    calls = os.environ.get("ARRAY_API_GPU_FUZZ_CALLS", str(CALLS[name]))
    paths = [str(Path(xp.__file__).parents[1]), *sys.path]
    done = subprocess.run(
        [sys.executable, Path(__file__).parents[1] / "fuzzer.py", name, "0", calls],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(paths)},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout) == (0, f"0 faults in {calls} calls\n"), (
        done.stdout + done.stderr[-3000:]
    )


# Mistakes that only a long run comes upon.
RARE = {
    "std": lambda x: xp.std(x, correction=np.datetime64(1, "s")),
    "trace": lambda x: xp.linalg.trace(x, dtype=""),
    "copy_from": lambda x: x.astype("uint8").copy_from(float("nan")),
    "dot": lambda x: xp.dot(x.astype("int64"), 10**30),
    "where": lambda x: xp.where(x[0, 0]),
    "matrix_rank": lambda x: xp.linalg.matrix_rank(x, rtol=10**400),
    "vector_norm": lambda x: xp.linalg.vector_norm(x, ord=10**400),
    "leaky_relu": lambda x: xp.nn.leaky_relu(x, 10**400),
    "fftfreq": lambda x: xp.fft.fftfreq(4, d=10**400),
    "random": lambda x: xp.random.default_rng(0).random(out=xp.broadcast_to(x, (2, 3, 3))),
    "from_dlpack": lambda x: xp.from_dlpack(np.array([None])),
}


@pytest.mark.parametrize("name", RARE)
def test_a_rare_mistake_names_its_function(name):
    with pytest.raises((TypeError, ValueError, OverflowError, BufferError), match=f"^{name}: "):
        RARE[name](xp.ones((3, 3)))


def test_an_empty_array_takes_no_time_for_its_long_axis(device):
    stack, wide = xp.zeros((2**50, 0, 0), device=device), xp.zeros((0, 2**50), device=device)
    assert (stack @ stack).shape == xp.linalg.qr(stack).R.shape == stack.shape
    assert xp.linalg.solve(stack[:2], wide).shape == (2, 0, 2**50)

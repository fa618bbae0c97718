"""Wrong and extreme arguments give the documented exceptions, and never a hang or an abort.

`ARRAY_API_GPU_FUZZ_CALLS=100000` makes that many calls on each device.
"""

import os
import subprocess
import sys
from pathlib import Path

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
        [sys.executable, Path(__file__).with_name("fuzzer.py"), name, "0", calls],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(paths)},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout) == (0, f"0 faults in {calls} calls\n"), (
        done.stdout + done.stderr[-3000:]
    )

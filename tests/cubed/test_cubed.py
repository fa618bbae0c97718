"""Cubed with this library as its back end. The variables are read on import, hence subprocesses."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

IN_THIS_PROCESS = """
import cubed, cubed.array_api as cx, numpy as np, array_api_gpu as xp

data = np.random.default_rng(0).standard_normal((12, 6))
gaps = np.where(data > 1, np.nan, data)
spec = cubed.Spec(allowed_mem="1GB", executor_name="single-threaded")
x, y = (cubed.from_array(a, chunks=(5, 4), spec=spec) for a in (data, gaps))
for got, expected in [
    (cx.var(x, axis=0), data.var(axis=0)),
    (cx.argmax(x, axis=0), data.argmax(axis=0)),
    (cx.cumulative_sum(x, axis=0), data.cumsum(axis=0)),
    (cx.concat([x, -x])[3:20:2], np.concat([data, -data])[3:20:2]),
    (cubed.nanmean(y, axis=1), np.nanmean(gaps, axis=1)),
]:
    np.testing.assert_allclose(got.compute(), expected, atol=1e-12)
print(xp.asarray(0).device.domain.stats().dispatches)
"""


def python(*arguments, **variables):
    environment = {**os.environ, "PYTHONPATH": str(ROOT), **variables}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)


@pytest.mark.parametrize("executor", ["processes", "dask"])
def test_example_on_two_workers(executor):
    done = python(ROOT / "examples/cubed_zarr.py", "--executor", executor, "--rows", 1000)
    assert done.returncode == 0, done.stderr
    assert f"4 chunks on {executor}: the result matches NumPy" in done.stdout


def test_chunks_are_computed_by_kernels():
    done = python(
        "-c",
        IN_THIS_PROCESS,
        CUBED_BACKEND_ARRAY_API_MODULE="array_api_gpu",
        ARRAY_API_GPU_IMPLICIT_TRANSFERS="1",
    )
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) > 30

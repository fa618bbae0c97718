"""What the tests share."""

import contextlib
import dataclasses
import inspect
import os
import subprocess
import sys
import textwrap
import types

import numpy as np

import array_api_gpu as xp

PAGE_BYTES = 1 << 16

INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
FLOATS = ["float32", "float64"]
COMPLEXES = ["complex64", "complex128"]
DTYPES = ["bool", *INTEGERS, "float16", *FLOATS, *COMPLEXES]


def on_hardware():
    """Whether the default adapter is a real GPU, where tests can afford larger sizes."""
    return xp.adapters()[0].type != "software"


def sample(rng, shape, dtype):
    """Random NumPy values: normal for floats, the whole range for integers."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        return np.asarray(rng.integers(limits.min, limits.max, shape, dtype, endpoint=True))
    values = rng.standard_normal(shape)
    if dtype.kind == "c":
        values = values + 1j * rng.standard_normal(shape)
    return np.asarray(values, dtype)


def host(x):
    return np.asarray(x.to_device("cpu"))


def assert_same(x, expected):
    """Equal shape, dtype and values."""
    np.testing.assert_array_equal(host(x), np.asarray(expected), strict=True)


def assert_close(x, expected, rtol, atol=0):
    """Equal shape and dtype, and values within the tolerances."""
    np.testing.assert_allclose(host(x), np.asarray(expected), rtol=rtol, atol=atol, strict=True)


@contextlib.contextmanager
def counting(device):
    """Yields an object that, after the block, holds the change in each of the domain's counters."""
    change, before = types.SimpleNamespace(), dataclasses.asdict(device.domain.stats())
    yield change
    for name, value in dataclasses.asdict(device.domain.stats()).items():
        setattr(change, name, value - before[name])


def run_script(script, **options):
    """What a script prints. It must end cleanly and write nothing to stderr."""
    variables = {"PYTHONPATH": os.pathsep.join(sys.path), **options.pop("env", {})}
    command = [sys.executable, "-W", "ignore", "-c", script]
    done = subprocess.run(
        command, env=os.environ | variables, capture_output=True, text=True, timeout=300, **options
    )
    assert (done.returncode, done.stderr) == (0, ""), (done.returncode, done.stderr)
    return done.stdout


def in_own_process(test):
    """Run a test's body as a script."""
    body = textwrap.dedent(inspect.getsource(test).split("\n", 2)[2])

    def run():
        run_script(f"from {test.__module__} import *\n{body}")

    return run

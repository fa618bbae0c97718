"""`selftest`: whether the library computes correctly on an adapter."""

from __future__ import annotations

import textwrap
import time
from typing import Any

import numpy as np

import array_api_gpu as xp

from .._api.array_object import Array
from .._core.dtypes import BOOL
from .._devices.device import Device
from .._devices.placement import default_device
from .._gpu.launch import launch
from . import info
from .cases import FAMILIES, TRAPS, Case

_QUIRKS = {
    "remainder": "signed % acts as unsigned",
    "unequal": "NaN != x is false",
    "maximum": "max drops NaN",
    "quotient": "a float32 quotient of huge numbers is 0",
    "logarithm": "float32 log is inaccurate near 1",
    "folding": "inf * 0 is folded to 0",
    "subnormal32": "float32 subnormals are flushed",
    "subnormal64": "float64 subnormals are flushed",
    "nan_to_int": "NaN does not convert to 0",
    "widening": "u64(-1i) is not sign-extended",
    "literal": "a literal in a let has float32 precision",
    "rounding": "float64 trunc fails above 2^24",
    "variable": "a var in a loop is not zeroed again",
    "loop": "loops end after 65,535 turns",
}


def main(device: Device, skip: list[str]) -> int:
    if device.domain is None:
        raise ValueError("selftest checks a GPU; pass --device gpu or gpu:N")
    started = time.perf_counter()
    info.print_versions()
    info.print_adapter(str(device), device.domain.adapter)
    print("\nQuirks of this adapter, which the library expects:")
    for quirk in _quirks(device):
        print(f"  {quirk}")
    outcomes: list[bool] = []
    # No profile is open here, since one changes how kernels are launched. One case opens its own.
    with default_device(device):
        for title, cases in (("Traps", TRAPS), ("Kernel families", FAMILIES)):
            print(f"\n{title}:")
            outcomes += [_passes(c) for c in cases if not any(text in c.name for text in skip)]
    print(f"\n{device.domain.stats().kernels_compiled} kernels were compiled")
    total, failures = len(outcomes), outcomes.count(False)
    print(f"passed {total - failures} of {total} in {time.perf_counter() - started:.0f} s")
    if failures:
        print("Please put this whole report in a bug report.")
    return int(failures > 0)


def _quirks(device: Device) -> list[str]:
    assert device.domain is not None
    gpu = device.domain._backend
    found = gpu.full((len(_QUIRKS),), False, BOOL)
    places = tuple((name, place) for place, name in enumerate(_QUIRKS))
    try:
        launch("quirks", 1, threads=1, writes={"found": found}, options={"places": places})
        quirks = [text for text, there in zip(_QUIRKS.values(), gpu.peek(found)) if there]
    except RuntimeError as error:
        quirks = [f"(the probe failed: {error})"]
    return quirks if gpu.hardware.fused_fma else [*quirks, "fma rounds twice"]


def _passes(case: Case) -> bool:
    # The name goes out first, so that a report that a crash cuts short ends with its cause.
    print(f"  {case.name:<58}", end="", flush=True)
    started = time.perf_counter()
    try:
        _compare(case)
    except Exception as error:
        details = f"{type(error).__name__}: {str(error).strip()[:1200]}"
        print(f"FAILED\n{textwrap.indent(details, ' ' * 6)}")
        return False
    print(f"ok {time.perf_counter() - started:5.1f} s")
    return True


def _on_host(result: Any) -> np.ndarray:
    return np.asarray(result.to_device("cpu") if type(result) is Array else result)


def _wanted(case: Case) -> list[Any]:
    if case.against_cpu:
        with default_device("cpu"):
            return case.compute(xp)
    with np.errstate(all="ignore"):
        return case.compute(np) if case.expected is None else case.expected


def _compare(case: Case) -> None:
    results = map(_on_host, case.compute(xp))
    wanted = map(_on_host, _wanted(case))
    for number, (actual, expected) in enumerate(zip(results, wanted, strict=True)):
        label = f"result {number}"
        if case.roundings and actual.dtype.kind in "fc":
            rtol = case.roundings * np.finfo(actual.dtype).eps
            atol = rtol * np.max(np.abs(expected)) if case.normwise else 0
            np.testing.assert_allclose(actual, expected, rtol, atol, err_msg=label)
        else:
            np.testing.assert_array_equal(actual, expected, err_msg=label)

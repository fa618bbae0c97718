"""`selftest`, and the portable profile that stands in for other hardware."""

import numpy as np
import pytest

import array_api_gpu as xp
from array_api_gpu.__main__ import main
from array_api_gpu._cli import cases, selftest
from array_api_gpu._runtime import recording


@pytest.mark.numeric
def test_the_adapter_passes(capsys):
    status, count = main(["selftest"]), len(cases.TRAPS + cases.FAMILIES)
    report = capsys.readouterr().out
    assert status == 0, report
    assert f"passed {count} of {count}" in report
    assert str(xp.adapters()[0]) in report and "probe failed" not in report


def test_wrong_answers_and_errors_are_reported(monkeypatch, capsys):
    wrong = cases.Case("off by one", lambda space: [space.asarray([1 + (space is np)])])
    broken = cases.Case("raises", lambda space: [space.zeros(-1)])
    monkeypatch.setattr(selftest, "TRAPS", [wrong, broken])
    monkeypatch.setattr(selftest, "FAMILIES", [cases.Case("right", lambda _: [1])])
    assert main(["selftest"]) == 1
    report = capsys.readouterr().out
    assert report.count("FAILED") == 2 and "negative size" in report and "passed 1 of 3" in report


def test_cases_launch_the_ordinary_way(monkeypatch):
    unprofiled = cases.Case("no profile", lambda _: [len(recording.active)], expected=[0])
    monkeypatch.setattr(selftest, "TRAPS", [unprofiled])
    monkeypatch.setattr(selftest, "FAMILIES", [])
    assert main(["selftest"]) == 0


def test_it_needs_a_gpu(capsys):
    assert main(["selftest", "--device", "cpu"]) == 1
    assert "--device gpu" in capsys.readouterr().err


def test_the_portable_device_really_has_the_default_limits():
    domain = xp.Domain(portable=True)
    assert domain._runtime.stream.connection.limits == {
        "max-buffer-size": 256 << 20,
        "max-storage-buffer-binding-size": 128 << 20,
        "max-storage-buffers-per-shader-stage": 8,
        "max-compute-workgroup-storage-size": 16 << 10,
        "max-compute-invocations-per-workgroup": 256,
        "max-compute-workgroup-size-x": 256,
        "max-immediate-size": 0,
    }
    assert domain._backend.hardware.subgroup_size == 0


@pytest.mark.parametrize(
    "source",
    [
        "fn wide(x: f64) -> f64 { return x; }",
        "fn wide(x: u64) -> u64 { return x; }",
        "enable f16;",
        "fn total(x: u32) -> u32 { return subgroupAdd(x); }",
    ],
)
def test_the_portable_device_really_lacks_the_optional_features(source):
    stream, entry = (
        xp.Domain(portable=True)._runtime.stream,
        "@compute @workgroup_size(1) fn main() {}",
    )
    stream.compile("plain", entry, (), 4)
    with pytest.raises(RuntimeError, match="(?i)capabilit|not supported"):
        stream.compile("optional", f"{source} {entry}", (), 4)

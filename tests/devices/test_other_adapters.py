"""Adapters that the tests cannot reach, as stand-ins with their names."""

import dataclasses
import os
import platform
import warnings

import numpy as np
import pytest
from support import assert_same, counting, host

import array_api_gpu as xp
from array_api_gpu._devices import trials
from array_api_gpu._gpu import probe

INTEL = 0x8086
TRIALS = [*dict.fromkeys(trials._TRIALS.values()), trials._emulation]


@pytest.fixture
def stranger(tmp_path, monkeypatch):
    """The adapter under test, as one of a kind that has never been run."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return dataclasses.replace(xp.adapters()[0], name="Some GPU", vendor_id=INTEL)


def test_no_subgroup_size_is_assumed_where_the_driver_chooses(stranger):
    assert not probe.has_one_subgroup_size(dataclasses.replace(stranger, type="integrated"))
    assert not probe.has_one_subgroup_size(dataclasses.replace(stranger, backend="D3D12"))


def test_metal_gets_at_most_256_threads(stranger):
    gpu = xp.Domain(dataclasses.replace(stranger, backend="Metal")).gpu
    assert gpu._backend.hardware.max_threads == 256  # which the compiler asserts of every kernel


def test_a_wrong_subgroup_size_is_caught_and_remembered(stranger, monkeypatch, rng):
    measure = probe._basic_facts

    def misreported(gpu):
        facts = measure(gpu)
        return facts | {"subgroup_size": 2 * facts["subgroup_size"]}

    monkeypatch.setattr(probe, "_basic_facts", misreported)
    monkeypatch.setattr(probe, "has_one_subgroup_size", lambda _: True)
    a = rng.random(20_001, "float32")
    for _ in range(2):
        x = xp.asarray(a, device=xp.Domain(stranger).gpu)
        with warnings.catch_warnings(record=True, action="always") as caught:
            assert_same(xp.sort(x), np.sort(a))
            assert_same(x[x > 0.5], a[a > 0.5])
        assert ["portable" in str(each.message) for each in caught] == [True]
        monkeypatch.setattr(trials._Trials, "_passes", None)


def test_a_family_that_is_always_wrong_raises(stranger, monkeypatch):
    x = xp.ones((3, 3), dtype=xp.float32, device=xp.Domain(stranger).gpu)
    monkeypatch.setattr(trials, "_agree", lambda *_: False)
    for _ in range(2):
        with pytest.raises(xp.DeviceUnavailableError, match="products wrong.*selftest"):
            x @ x
    assert_same(x + 1, np.full((3, 3), 2, "float32"))


@pytest.mark.parametrize("updated", ["driver", "system", "macOS", "wgpu", "library"])
def test_a_failed_trial_is_repeated_after_an_update(stranger, monkeypatch, updated):
    def product(adapter):
        x = xp.ones((3, 3), dtype=xp.float32, device=xp.Domain(adapter).gpu)
        return x @ x

    with monkeypatch.context() as patch, pytest.raises(xp.DeviceUnavailableError):
        patch.setattr(trials._Trials, "_passes", lambda *_: False)
        product(stranger)
    with pytest.raises(xp.DeviceUnavailableError):
        product(stranger)
    if updated == "driver":
        stranger = dataclasses.replace(stranger, driver="newer")
    else:
        changes = {
            "system": (platform, "version", lambda: "newer"),
            "macOS": (platform, "mac_ver", lambda: ("newer", (), "")),
            "wgpu": (probe, "WGPU_VERSION", "newer"),
            "library": (probe, "__version__", "newer"),
        }
        monkeypatch.setattr(*changes[updated])
    assert_same(product(stranger), np.full((3, 3), 3, "float32"))


@pytest.mark.portable
@pytest.mark.parametrize("trial", TRIALS)
def test_a_sound_adapter_passes_each_trial(stranger, trial):
    gpu = xp.Domain(stranger, portable=os.environ.get("ARRAY_API_GPU_PORTABLE") == "1").gpu
    assert gpu._backend.before_first_use._outcome(trial) == b"right"


def test_launches_are_sized_for_the_rate_of_their_dtype(monkeypatch):
    gpu = xp.Domain().gpu
    backend, rates = gpu._backend, {"float32": 64e8, "float64": 1e8}
    assert probe._rate(backend, np.dtype("float64")) > 1e5
    monkeypatch.setattr(probe, "_rate", lambda _, dtype: rates[dtype.name])
    backend.use(dataclasses.replace(backend.hardware, **probe.most_work(backend)))
    for dtype, rate in rates.items():
        x = xp.ones((400, 400), dtype=dtype, device=gpu)[::-1]
        y = xp.asarray(np.ones((400, 400), dtype), device=gpu)
        with counting(gpu) as change:
            product = x @ y
        assert 400**3 / change.dispatches / rate < 0.25
        assert change.dispatches <= (3 if dtype == "float32" else 8)
        assert_same(product, np.full((400, 400), 400, dtype))


@pytest.mark.numeric
def test_the_quick_root_is_trusted_only_if_it_is_right():
    gpu = xp.Domain().gpu
    backend = gpu._backend
    trusted = probe._sound_shortcuts(backend)["quick_sqrt"]
    a = np.arange(0x3F800000, 0x40800000, dtype="uint32").view("float32")
    right = {}
    for quick in (False, True):
        backend.use(dataclasses.replace(backend.hardware, quick_sqrt=quick))
        right[quick] = np.array_equal(host(xp.sqrt(xp.asarray(a, device=gpu))), np.sqrt(a))
    assert right == {False: True, True: trusted}

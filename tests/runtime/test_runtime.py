"""Kernels are compiled once, and memory comes back."""

import gc

import numpy as np
import pytest
from support import assert_same, counting, run_script

import array_api_gpu as xp
from array_api_gpu._runtime.memory import size_class


@pytest.mark.parametrize(
    "expression",
    [lambda x, s: xp.exp(-x * x) * s + x, lambda x, s: xp.sum(x * s)],
    ids=["elementwise", "sum"],
)
def test_new_sizes_and_values_compile_almost_nothing(rng, expression):
    gpu = xp.Domain().gpu
    xp.evaluate(expression(xp.asarray(np.ones(1000, "float32"), device=gpu), 2.5))
    with counting(gpu) as change:
        for size in [1, 2, 3, *np.geomspace(4, 300_000, 97).astype(int)]:
            x = xp.asarray(np.ones(size, "float32"), device=gpu)
            xp.evaluate(expression(x, rng.random()))
    assert change.kernels_compiled <= 3


def test_a_program_can_import_wgpu_afterwards():
    for _ in range(2):  # the second finds wgpu's header in the cache, and has not imported it
        run_script("import array_api_gpu as xp; xp.Domain(); import wgpu")


def test_a_size_class_wastes_at_most_an_eighth():
    for nbytes in np.geomspace(2048, 1e11, 500).astype(int).tolist():
        assert nbytes <= size_class(nbytes) <= nbytes * 9 / 8


def test_memory_returns_to_the_pool_and_is_used_again():
    domain = xp.Domain()
    x = xp.asarray(np.ones(1 << 18, "float32"), device=domain.gpu)
    for _ in range(20):
        previous, x = x, x + 1
        xp.evaluate(x)
    assert domain.stats().peak_bytes == 2 << 20
    del x, previous
    assert (domain.stats().bytes_in_use, domain.stats().bytes_pooled) == (0, 2 << 20)
    domain.release_memory()
    assert domain.stats().bytes_pooled == 0


def test_pending_work_does_not_hoard_its_inputs():
    domain, total = xp.Domain(), 0
    block = np.ones(1 << 23, "float32")
    for _ in range(24):
        total = total + xp.asarray(block, device=domain.gpu)
    assert_same(total[:2], np.full(2, 24, "float32"))
    assert domain.stats().peak_bytes <= 14 * block.nbytes


@pytest.mark.parametrize("size", [1, 3, 65_537, 40_000_003])
def test_bytes_survive_the_round_trip(gpu, size):
    data = np.resize(np.arange(251, dtype="uint8"), size)
    x = xp.asarray(data, device=gpu)
    assert_same(x, data)
    assert_same(x[size // 3 :], data[size // 3 :])


def test_unwritten_memory_is_poisoned_under_test(gpu):
    assert bool(xp.all(xp.isnan(xp.empty(1000, device=gpu))))


def test_an_array_that_dies_in_a_cycle_leaves_its_buffer_usable():
    gpu = xp.Domain().gpu
    cycle = [xp.asarray(np.ones(8, "float32"), device=gpu)]
    cycle.append(cycle)
    del cycle
    gc.collect()
    assert_same(xp.asarray(np.arange(8, dtype="float32"), device=gpu), np.arange(8, dtype="f4"))

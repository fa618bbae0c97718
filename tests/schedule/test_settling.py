"""A program that is run again and again soon needs no more plans or kernels."""

import numpy as np
import pytest
from support import assert_same, counting

import array_api_gpu as xp
from array_api_gpu._schedule import trie


def costs_of_runs(gpu, program, expected, runs):
    """The plans, kernels and launches that each run takes."""
    costs = []
    for _ in range(runs):
        planned = gpu._backend.windows_planned
        with counting(gpu) as change:
            assert_same(program(), expected)
        plans = gpu._backend.windows_planned - planned
        costs.append((plans, change.kernels_compiled, change.dispatches))
    return costs


def test_the_calls_before_a_long_loop_do_not_move_its_windows():
    gpu = xp.Domain().gpu

    def program(module, **where):
        x = module.linspace(0, 8, 9, dtype=module.float32, **where)
        x = module.asarray(x, dtype=module.int32)
        for _ in range(600):
            x = -(~x)
        return x

    costs = costs_of_runs(gpu, lambda: program(xp, device=gpu), program(np), 5)
    assert [each[:2] for each in costs[1:]] == [(0, 0)] * 4


@pytest.mark.parametrize("shapes", [10, 24])
def test_the_signatures_of_one_function_are_compiled_in_one_run(shapes):
    gpu, a = xp.Domain().gpu, np.arange(40, dtype=np.float32)
    x = xp.asarray(a, device=gpu)

    def program(module, x):
        y = module.zeros_like(x)
        for n in range(4, 4 + shapes):
            y[:n] = module.roll(x[:n], 1) + 1
        return y

    costs = costs_of_runs(gpu, lambda: program(xp, x), program(np, a), 6)
    assert costs[2:] == [(0, 0, costs[1][2])] * 4
    traced = [key for key, entry in gpu._backend.programs.items() if type(entry) is tuple]
    assert sum("roll" in key[0].__name__ for key in traced) == shapes


def test_a_loop_of_new_shapes_pays_for_few_traces():
    gpu = xp.Domain().gpu
    x = xp.ones(300, device=gpu)
    assert sum(xp.roll(x[:n], 1)[0] for n in range(1, 301)) == 300
    traced = [key for key, entry in gpu._backend.programs.items() if type(entry) is tuple]
    assert sum("roll" in key[0].__name__ for key in traced) <= 24


def test_a_program_that_reads_at_each_step_compiles_nothing_after_its_second_run():
    device = xp.Domain().gpu
    start = xp.ones((9, 9), device=device)

    def program():
        u = xp.clip(start - xp.roll(start, 1) / 2, 0, None) ** -1.5
        for _ in range(20):
            u = u / float(xp.max(u))

    for _ in range(2):
        program()
    with counting(device) as change:
        for _ in range(3):
            program()
    assert change.kernels_compiled == 0


def test_a_costly_recipe_that_a_loop_keeps_reading_is_stored():
    gpu, line = xp.Domain().gpu, np.linspace(1, 2, 4100, dtype=np.float32)
    x = xp.asarray(line, device=gpu)
    table = xp.sin(xp.exp(x[:, None] - x)) ** x
    expected = (np.sin(np.exp(line[:, None] - line)) ** line).max()
    held = []
    for step in range(5):
        assert float(xp.max(table + step)) == pytest.approx(expected + step)
        held.append(gpu.domain.stats().bytes_in_use >= table.nbytes)
    assert held == [False, False, False, True, True]


def test_a_plan_that_a_trace_causes_does_not_cut_a_loop_into_steps(monkeypatch):
    monkeypatch.setattr(trie, "_MAX_PLANS", 2)
    gpu, launches = xp.Domain().gpu, []
    x = xp.asarray(np.arange(9.0), device=gpu)
    for _ in range(6):
        with counting(gpu) as change:
            y = xp.roll(x, 1)
            for _ in range(15):
                y *= 0.5
            xp.evaluate(y)
        launches.append(change.dispatches)
    assert max(launches) == launches[0] < 15


def test_slices_of_one_array_of_indices_are_checked_together(gpu):
    table, indices = xp.ones(5, device=gpu), xp.asarray([1, 4, 0] * 500, device=gpu)
    xp.evaluate(indices := +indices)
    indices._tensor.storage.facts = None
    with counting(gpu) as change:
        picked = [table[indices[n : n + 9]] for n in range(20)]
    assert change.host_syncs == 3
    assert float(sum(map(xp.sum, picked))) == 180


def test_a_loop_whose_windows_come_in_a_few_variants_keeps_them_long():
    gpu = xp.Domain().gpu

    def program(module, **where):
        x = module.ones(9, dtype=module.int32, **where)
        for extra in range(9):
            for _ in range(10 + extra):
                x += 1
            int(x[0])
        return x

    costs = costs_of_runs(gpu, lambda: program(xp, device=gpu), program(np), 3)
    assert costs[2] == (0, 0, 18)  # a window at each write would take over a hundred launches

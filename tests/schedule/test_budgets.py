"""The benchmark's programs keep their counts of launches, kernels, waits and bytes."""

import functools
from unittest import mock

import numpy as np
import pytest
from support import counting

import array_api_gpu as xp
import array_api_gpu.numpy as gnp
from benchmarks import compiled, gradients
from benchmarks.measure import arrays_in
from benchmarks.programs import programs
from benchmarks.rows import Scale

# For each program: its scale, then the most dispatches, kernels compiled, host waits, and peak
# bytes as a multiple of its inputs. Each is the greater of what lavapipe and a card need.
BUDGETS = {
    "option pricing": (0.01, 1, 1, 0, 1.9),
    "heat stencil": (0.02, 51, 4, 0, 4.4),
    "n-body": (0.02, 3, 3, 0, 4),
    "k-means": (0.02, 30, 6, 0, 2.2),
    "conjugate gradients": (0.05, 302, 7, 62, 6.5),
    "softmax and layer norm": (0.01, 1, 1, 0, 3.2),
    "Monte Carlo": (0.01, 2, 2, 0, 1.1),
    "ODE": (1, 35, 4, 0, 5.2),
    "spectral filter": (0.02, 5, 5, 0, 3.4),
    "transformer": (0.05, 72, 13, 0, 1.2),
    "training": (0.05, 210, 35, 0, 3),
    "masked updates": (0.002, 2, 2, 0, 3.1),
    "row sweep": (0.01, 299, 3, 0, 1.6),
    "triangular loop": (0.01, 141, 5, 0, 2.4),
}
# The same under `jit`, for the programs that have a loop function there.
COMPILED_BUDGETS = {
    "heat stencil": (0.02, 51, 2, 0, 3.4),
    "n-body": (0.02, 11, 4, 0, 2.6),
    "k-means": (0.02, 32, 8, 0, 2.2),
    "conjugate gradients": (0.05, 430, 9, 1, 6.5),
    "ODE": (1, 3, 2, 0, 3.1),
    "transformer": (0.05, 73, 9, 0, 1.3),
    "training": (0.05, 244, 10, 0, 2.1),
    "masked updates": (0.002, 2, 2, 0, 4.2),
    "row sweep": (0.01, 301, 3, 0, 2.1),
    "triangular loop": (0.01, 282, 4, 0, 2.4),
}


@pytest.mark.parametrize("name", BUDGETS)
def test_program(name):
    check_budget(programs, name, *BUDGETS[name])


@pytest.mark.parametrize("name", COMPILED_BUDGETS)
def test_compiled_program(name):
    check_budget(compiled.compiled_programs, name, *COMPILED_BUDGETS[name])


def check_budget(family, name, scale, dispatches, kernels, waits, peak):
    row = next(row for row in family(Scale(scale)) if row.name.startswith(name))
    gpu, data = xp.Domain().gpu, row.inputs()
    inputs = [xp.asarray(array, device=gpu) for array in data]
    xp.evaluate(*arrays_in(row.run(xp, *inputs)))
    with counting(gpu) as again:
        results = arrays_in(row.run(xp, *inputs))
        xp.evaluate(*results)
    stats, backend = gpu.domain.stats(), gpu._backend
    assert again.dispatches <= dispatches
    assert stats.kernels_compiled <= kernels
    assert again.kernels_compiled == 0
    assert again.host_syncs <= waits
    assert stats.peak_bytes <= peak * sum(array.nbytes for array in data)
    # Once settled, a program schedules nothing and makes no bind group.
    for _ in range(4):
        before = backend.windows_planned, backend.runtime.stream.bind_groups_made
        xp.evaluate(*arrays_in(row.run(xp, *inputs)))
    assert (backend.windows_planned, backend.runtime.stream.bind_groups_made) == before
    for result, expected in zip(results, arrays_in(row.run(np, *data)), strict=True):
        error = np.asarray(result.to_device("cpu")) - expected
        assert np.abs(error).max() <= row.tolerance * np.abs(expected).max()


def test_a_write_of_a_whole_pending_array_is_deferred_too(gpu):
    x = xp.asarray(np.arange(5.0), device=gpu)
    with counting(gpu) as change:
        y = x * 2
        y += 1
        y[y > 5] = 0
        assert y.tolist() == [1, 3, 5, 0, 0]
    assert change.dispatches == 1


def settled(gpu, f, *arguments):
    """The counts of the third call of `jit(f)`, with the traces of all three."""
    traces = []

    @xp.jit
    def noting(*arguments):
        traces.append(None)
        return f(*arguments)

    for _ in range(3):
        planned = gpu._backend.windows_planned
        with counting(gpu) as change:
            xp.evaluate(*arrays_in(noting(*arguments)))
    assert (len(traces), change.kernels_compiled, change.uploaded_bytes) == (1, 0, 0)
    assert gpu._backend.windows_planned == planned
    return change


def recorded_calls(gpu, call):
    """How many calls a settled `call()` hands to the device, which is what the host pays for."""
    for _ in range(3):
        xp.evaluate(call())
    kind = type(gpu._backend)
    watched = mock.patch.object(kind, "bind", autospec=True, side_effect=kind.bind)
    with watched as bind, counting(gpu) as change:
        xp.evaluate(call())
    assert change.host_syncs == change.kernels_compiled == 0
    return bind.call_count


@pytest.mark.parametrize(
    ("chain", "turns", "launches"),
    [
        (compiled.elementwise_chain, 1, 1),
        (compiled.elementwise_chain, 100, 1),
        (compiled.product_chain, 32, 32),
    ],
)
def test_a_settled_jit_call(chain, turns, launches):
    gpu = xp.Domain().gpu
    x, y = (xp.asarray(np.eye(8, dtype="float32") / n, device=gpu) for n in (2, 3))
    f = functools.partial(chain, xp, turns)
    change = settled(gpu, f, x, y)
    assert change.dispatches <= launches and change.host_syncs == 0
    assert recorded_calls(gpu, functools.partial(xp.jit(f), x, y)) == 1


LOOPS = {
    "fori_loop": lambda body, turns, x: xp.fori_loop(0, turns, lambda _, y: body(y), x),
    "scan": lambda body, turns, x: xp.scan(lambda y, _: (body(y), y[0]), x, length=turns),
    "while_loop": lambda body, turns, x: xp.while_loop(
        lambda state: state[0] < turns, lambda state: (state[0] + 1, body(state[1])), (0, x)
    ),
}


@pytest.mark.parametrize(
    ("name", "launches_a_turn", "waits"),
    [("fori_loop", 1, 0), ("scan", 2, 0), ("while_loop", 2, 1)],
)
def test_only_the_launches_of_a_loop_grow_with_its_turns(name, launches_a_turn, waits):
    def costs(turns):
        gpu, traces = xp.Domain().gpu, []

        def body(y):
            traces.append(None)
            return 0.5 * (y + xp.roll(y, 1))

        x = xp.asarray(np.arange(50.0), device=gpu)
        change = settled(gpu, functools.partial(LOOPS[name], body, turns), x)
        assert change.dispatches <= launches_a_turn * turns + 6 and change.host_syncs <= waits
        return len(traces), gpu.domain.stats().kernels_compiled, gpu._backend.windows_planned

    assert costs(20) == costs(200)


def test_a_compiled_training_step():
    gpu, row = xp.Domain().gpu, next(gradients.gradients(Scale(0.02)))
    arrays = [xp.asarray(array, device=gpu) for array in row.inputs()]
    slopes = xp.grad(functools.partial(gradients.network, xp), tuple(range(6)))

    def step(*arrays):
        return tuple(w - 0.1 * slope for w, slope in zip(arrays, slopes(*arrays)))

    change = settled(gpu, step, *arrays)
    assert change.dispatches <= 17 and change.host_syncs == 0


COMPOSITES = {
    "roll": lambda x: xp.roll(x, 1, axis=0),
    "stack": lambda x: xp.stack([x, x]),
    "std": lambda x: xp.std(x),
    "vector_norm": lambda x: xp.linalg.vector_norm(x),
    "pad": lambda x: gnp.pad(x, 1),
    "interp": lambda x: gnp.interp(x[0], x[1], x[2]),
    "nansum": lambda x: gnp.nansum(x),
}


@pytest.mark.parametrize("name", COMPOSITES)
def test_a_composite_function_is_one_recorded_call(name, gpu):
    x = xp.asarray(np.arange(36.0).reshape(6, 6), device=gpu)
    assert recorded_calls(gpu, lambda: COMPOSITES[name](x)) == 1

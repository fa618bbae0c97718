"""The benchmark's programs keep their counts of launches, kernels, waits and bytes."""

import numpy as np
import pytest
from support import counting

import array_api_gpu as xp
from benchmarks.measure import arrays_in
from benchmarks.programs import programs
from benchmarks.rows import Scale

# For each program: its scale, then the most dispatches, kernels compiled, host waits, and peak
# bytes as a multiple of its inputs.
BUDGETS = {
    "option pricing": (0.01, 1, 1, 0, 2),
    "heat stencil": (0.02, 51, 4, 0, 4.4),
    "n-body": (0.02, 3, 3, 0, 4),
    "k-means": (0.02, 30, 6, 0, 2.5),
    "conjugate gradients": (0.05, 310, 9, 62, 10),
    "softmax and layer norm": (0.01, 1, 1, 0, 3.3),
    "Monte Carlo": (0.01, 2, 2, 0, 1.1),
    "ODE": (1, 40, 5, 0, 6),
    "spectral filter": (0.02, 5, 5, 0, 4),
    "transformer": (0.05, 75, 15, 0, 1.5),
    "training": (0.05, 215, 36, 0, 3.5),
    "masked updates": (0.002, 170, 15, 20, 9),
    "row sweep": (0.01, 300, 3, 0, 2),
    "triangular loop": (0.01, 145, 6, 0, 2.5),
}


@pytest.mark.parametrize("name", BUDGETS)
def test_program(name):
    scale, dispatches, kernels, waits, peak = BUDGETS[name]
    row = next(row for row in programs(Scale(scale)) if row.name.startswith(name))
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

"""When deferred work runs. The back end here only takes notes, so these need no device."""

import collections

import pytest

from array_api_gpu._core.dtypes import FLOAT32
from array_api_gpu._core.graph import MAX_COST, DeferringBackend


class Notebook(DeferringBackend):
    def __init__(self):
        super().__init__(collections.defaultdict(lambda: 1), max_arrays=8)
        self.programs, self.allocated = [], []

    def allocate(self, nbytes):
        self.allocated.append(nbytes)
        return object()

    def run(self, traced, targets):
        assert len(traced.leaves) + len(targets) <= self.max_arrays
        assert self.cost_of(traced.program) <= MAX_COST
        self.programs.append(traced.program)

    reduce = peek = synchronize = None


@pytest.fixture
def backend():
    return Notebook()


def test_nothing_runs_until_it_is_needed(backend):
    x = backend.empty((100,), FLOAT32)
    y = (x * x + 1)[::2] / 3
    assert not backend.programs
    backend.evaluate([y])
    assert len(backend.programs) == 1
    assert backend.allocated == [400, 200]


def test_results_of_one_shape_share_a_kernel(backend):
    x = backend.empty((100,), FLOAT32)
    shared = x * x
    backend.evaluate([shared + 1, shared - 1])
    assert [backend.cost_of(program) for program in backend.programs] == [3]


def test_an_expression_that_is_used_again_and_again_is_stored(backend):
    x, y = backend.empty((100,), FLOAT32), backend.empty((100,), FLOAT32)
    shared = x * y
    for _ in range(10):
        backend.evaluate([shared + 1])
    assert shared.cell.signature is None


def test_one_far_larger_than_its_inputs_is_not(backend):
    x = backend.empty((1000,), FLOAT32)
    table = x[:, None] * x
    for row in range(10):
        backend.evaluate([table[row] + 1])
    assert max(backend.allocated) == 4000


def test_a_loop_settles_on_a_few_kernels(backend):
    x, v = backend.empty((100,), FLOAT32), backend.empty((100,), FLOAT32)
    for _ in range(3000):
        x, v = x + 0.1 * v, v + 0.1 * ((1 - x * x) * v - x)
    backend.evaluate([x, v])
    assert len(set(backend.programs)) <= 4
    assert len(backend.programs) < 300


def test_a_sum_of_many_arrays_is_cut_to_fit(backend):
    total = sum(backend.empty((100,), FLOAT32) for _ in range(5000))
    backend.evaluate([total])
    assert len(backend.programs) < 1300


def test_a_write_does_not_store_the_expression_that_it_consumes(backend):
    u = backend.empty((1 << 20,), FLOAT32)
    u[1:-1] = u[2:] + u[:-2]
    assert backend.allocated == [u.nbytes] * 2
    assert sum(map(backend.cost_of, backend.programs)) == 1

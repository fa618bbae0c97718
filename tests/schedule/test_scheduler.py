"""What the window and the scheduler decide. The back end only takes notes: there is no device."""

import collections
import random

import pytest

from array_api_gpu._core import ops
from array_api_gpu._core.dtypes import FLOAT32
from array_api_gpu._core.layout import contiguous, strided
from array_api_gpu._core.lock import Lock
from array_api_gpu._core.storage import Storage
from array_api_gpu._core.tensor import Tensor, apply
from array_api_gpu._schedule.fusion import MAX_CODE, Limits
from array_api_gpu._schedule.graph import Graph
from array_api_gpu._schedule.policy import LARGE_RESULT
from array_api_gpu._schedule.recipes import recipe_updates
from array_api_gpu._schedule.runner import Runner
from array_api_gpu._schedule.symbols import Trace
from array_api_gpu._schedule.window import Window


class Noted:
    def __init__(self, schedule):
        self.schedule = schedule

    def sized(self, sizes):
        return self.schedule


class Notebook(Runner):
    limits = Limits(collections.defaultdict(lambda: 1), 8, 8, 1 << 31, 1 << 31)

    def __init__(self):
        super().__init__(Lock())
        self.tasks, self.allocated = [], []

    def array(self, *shape):
        layout = contiguous(shape)
        return Tensor(self, Storage.of(4 * layout.size, object()), FLOAT32, layout)

    @property
    def kernels(self):
        return {(task.expression.operations, task.expression.results) for task in self.tasks}

    def new_graph(self):
        return Graph(self.limits.costs, {})

    def plan(self, schedule):
        for expression, targets, _ in schedule.tasks:
            assert len(expression.sources) + len(targets) <= self.limits.arrays
            assert expression.cost <= self.limits.cost or targets[0].buffer.nbytes >= LARGE_RESULT
            assert expression.code_size <= MAX_CODE
        return Noted(schedule), []

    def execute(self, schedule, window, cached, short):
        self.tasks += schedule.tasks
        written = dict.fromkeys(x.buffer for task in schedule.tasks for x in task.targets)
        self.allocated += [buffer.nbytes for buffer in written if buffer.origin is None]
        kept = [Storage.of(nbytes, object()) for nbytes in schedule.kept_bytes]
        updates, _ = recipe_updates(self, window, window.node.calls(), kept, schedule.deferred)
        self.commit(
            updates + [(window.storages[n], "allocation", object()) for n in schedule.results]
        )

    def commit(self, updates):
        for update in updates:
            setattr(*update)
        del self.window.storages  # or it would keep them referenced
        self.window = Window(self.trie.root)

    has_room_for = record_carefully = None


@pytest.fixture
def backend():
    return Notebook()


def test_nothing_runs_until_it_is_needed(backend):
    x = backend.array(100)
    y = (x * x + 1)[::2] / 3
    assert not backend.tasks
    backend.evaluate([y])
    assert len(backend.tasks) == 1
    assert backend.allocated == [200]


def test_results_of_one_shape_share_a_kernel(backend):
    x = backend.array(100)
    backend.evaluate([(shared := x * x) + 1, shared - 1])
    assert [(task.expression.cost, len(task.targets)) for task in backend.tasks] == [(3, 3)]


def test_a_result_that_is_still_referenced_is_stored(backend):
    shared = backend.array(100) * backend.array(100)
    for _ in range(10):
        backend.evaluate([shared + 1])
    assert sum(task.expression.cost for task in backend.tasks) == 11


def test_one_far_larger_than_its_inputs_is_not(backend):
    x = backend.array(1000)
    table = x[:, None] * x
    for row in range(10):
        backend.evaluate([table[row] + 1])
        x[row] = 0
    assert max(backend.allocated) == 4000
    assert table.storage.allocation is None


def test_a_loop_settles_on_a_few_schedules(backend):
    x, v = backend.array(100), backend.array(100)
    for step in range(3000):
        x, v = x + 0.1 * v, v + 1 / (step + 1) * ((1 - x * x) * v - x)
    backend.evaluate([x, v])
    assert len(backend.kernels) <= 4
    assert backend.windows_planned <= 4
    assert len(backend.tasks) < 300


@pytest.mark.parametrize("turns", [30, 41, 300])
def test_a_costly_chain_is_cut_into_pieces_that_recur(backend, turns):
    sizes = collections.defaultdict(lambda: 10, {ops.SIN.resolve([FLOAT32]): 900})
    backend.limits = backend.limits._replace(code_sizes=sizes)
    u = backend.array(8)
    for _ in range(turns):
        u = u + 0.01 * apply(ops.SIN, u)
    backend.evaluate([u])
    assert len(backend.kernels) <= 6
    assert len(backend.tasks) <= turns // 2
    assert sum(len(operations) for operations, _ in backend.kernels) <= 50


def test_work_that_never_repeats_is_cut_by_the_size_of_its_code(backend):
    backend.limits = backend.limits._replace(code_sizes=collections.defaultdict(lambda: 900))
    u, choices = backend.array(8), random.Random(0)
    for _ in range(100):
        u = apply(choices.choice([ops.SIN, ops.COS, ops.TAN, ops.EXP, ops.LOG]), u)
    backend.evaluate([u])
    assert max(task.expression.code_size for task in backend.tasks) <= MAX_CODE
    assert len(backend.tasks) == 5


def test_a_loop_that_branches_settles_on_short_kernels(backend):
    x, g, choices, counts = backend.array(100), backend.array(100), random.Random(0), []
    for _ in range(2):
        for _ in range(3000):
            x = x * 0.9 + g if choices.random() < 0.5 else x - 0.1 * g
        counts.append(len(backend.kernels))
    assert counts[1] <= counts[0] + 2


def test_a_loop_with_three_branches_settles(backend):
    x, v, choices, counts = backend.array(100), backend.array(100), random.Random(0), []
    for _ in range(2):
        for _ in range(1500):
            if (choice := choices.randrange(3)) == 0:
                x = x * 0.9 + v
            elif choice == 1:
                v = v - 0.1 * apply(ops.SIN, x)
                x = x + v * 0.01
            else:
                x = apply(ops.TANH, x) - 0.2 * x * x
        counts.append((len(backend.kernels), backend.windows_planned))
    assert counts[1] == counts[0]


def test_a_long_formula_with_named_parts_is_one_kernel(backend):
    def formula(x, y):
        named = [x * y]
        for n in range(200):
            named.append(named[-1] * named[n // 2] + (x if n % 3 else n))
        return sum(named)

    backend.evaluate([formula(backend.array(1 << 20), backend.array(1 << 20))])
    assert len(backend.tasks) == 1


def test_a_result_that_is_only_named_is_stored_once_it_is_needed(backend):
    def step(u):
        flux = u * u
        slope = flux - u
        backend.evaluate([new := u + slope * 0.1])
        return new, flux, slope

    u = backend.array(1 << 24)
    for _ in range(6):
        u, flux, slope = step(u)
    assert flux.storage.allocation is slope.storage.allocation is None
    backend.evaluate([flux])
    u, flux, slope = step(u)
    assert flux.storage.allocation is not None


def test_a_result_that_is_needed_only_after_its_loop_stays_unstored(backend):
    table, value = backend.array(1 << 12, 1 << 12), backend.array(1 << 12)
    for _ in range(3):
        for _ in range(12):
            choices = table + value
            backend.evaluate([value := choices[0] * 0.5])
        assert choices.storage.allocation is None
        backend.evaluate([choices])


def test_differences_in_slices_of_zeros_fuse_with_their_use(backend):
    u = backend.array(300, 300)

    def step():
        across, down = (backend.full(u.shape, 0, FLOAT32) for _ in range(2))
        across[:, 1:-1] = u[:, 2:] - u[:, :-2]
        down[1:] = u[1:] * 0.5
        down[0] = 1.0
        return across * down

    backend.evaluate([step()])
    assert len(backend.tasks) == 1


def test_offsets_are_parameters_of_a_schedule(backend):
    grid = backend.array(5000, 50)
    for i in range(1, 5000):
        grid[i] = grid[i - 1] * 0.5 + grid[i]
    backend.flush()
    assert len(backend.tasks) == 4999
    assert backend.windows_planned <= 6


def test_sizes_are_parameters_of_a_schedule(backend):
    grid = backend.array(1000, 1000)
    for i in range(1, 1000):
        grid[i, i:] = grid[0, i:] * 2
    assert backend.windows_planned <= 12


def test_a_sum_of_many_arrays_is_cut_to_fit(backend):
    backend.evaluate([sum(backend.array(100) for _ in range(5000))])
    assert len(backend.tasks) < 1300


def test_halving_takes_no_exponential_work(backend):
    x = backend.arange(1 << 18).astype(FLOAT32)
    while x.size > 1:
        x = x[::2] + x[1::2]
    backend.evaluate([x])
    assert sum(task.expression.cost for task in backend.tasks) < 500


def test_a_stencil_goes_between_two_buffers_with_one_kernel_a_step(backend):
    u = backend.array(1 << 20)
    for _ in range(10):
        u[1:-1] = u[2:] + u[:-2]
    backend.flush()
    assert backend.allocated == [u.nbytes]
    assert [task.expression.cost for task in backend.tasks] == [0] + [1] * 10


@pytest.mark.parametrize(
    ("target", "source", "kernels"),
    [((3,), (4,), 1), ((..., 3), (..., 40), 1), ((3, slice(1, None)), (3, slice(-1)), 2)],
)
def test_an_update_is_in_place_where_the_overlap_allows(backend, target, source, kernels):
    x = backend.array(50, 50)
    x[target] = x[target] + x[source]
    backend.flush()
    assert (len(backend.tasks), len(backend.allocated)) == (kernels, kernels - 1)


def test_a_traced_function_gives_the_same_numbers_or_none():
    def plan(rows, columns):
        lanes = 4 if columns % 4 == 0 else 1
        return [
            max(rows * columns // lanes, 7),
            -(-rows // 32),
            1 << abs(rows - columns).bit_length(),
        ]

    trace = Trace()
    function = trace.function(plan(*trace.inputs([100, 20], [True, True])))
    outcomes = {(m, n): function([m, n]) for m in range(60, 140) for n in range(1, 40)}
    assert all(outcome in (None, plan(*sizes)) for sizes, outcome in outcomes.items())
    assert outcomes[120, 8] and not outcomes[120, 9]


def test_a_layout_in_use_never_gets_a_twin():
    layout = contiguous((3, 5))
    for n in range(10_000):
        strided((n + 2,), (7,))
    assert strided((3, 5), (5, 1)) is layout

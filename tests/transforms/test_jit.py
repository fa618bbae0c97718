"""A compiled function gives what the function gives, and its Python runs once."""

import collections
import gc
import math
import pickle
import threading
import warnings
import weakref

import numpy as np
import pytest
from support import assert_close, assert_same, counting, host

import array_api_gpu as xp
import array_api_gpu.numpy as gnp


def counted(f, **options):
    """`jit(f)`, and a list with an item for each trace."""
    traces = []

    def noting(*args, **kwargs):
        traces.append(None)
        return f(*args, **kwargs)

    return xp.jit(noting, **options), traces


@pytest.fixture
def put(device):
    with xp.default_device(device):
        yield lambda values, dtype=None: xp.asarray(values, dtype=dtype)


def test_nested_arguments_and_results(put):
    Pair = collections.namedtuple("Pair", "low high")

    def f(tree, label, *, scale):
        x, (y, nothing) = tree["x"], tree["rest"]
        return {"sum": [x + y * scale, nothing], "pair": Pair(x.min(), x.max()), "label": label}

    g, traces = counted(f)
    for first in (1.0, 5.0):
        found = g({"x": put([first, 2.0]), "rest": (put(3.0), None)}, "a", scale=first)
        assert_same(found["sum"][0], [4 * first, 2 + 3 * first])
        assert found["sum"][1] is None and found["label"] == "a"
        assert float(found["pair"].high) == max(first, 2.0)
    assert len(traces) == 1


NUMBERS = [
    "x * (a / 3) + n",
    "x**a + x**n + a**x",
    "xp.where(x > a, a, x) + xp.clip(x, -a, n)",
    "xp.full((2,), a) * xp.asarray(n) + xp.full_like(x[:2], a)",
    "gnp.maximum(x, a) * gnp.power(x, n) - gnp.hypot(a, x)",
    "x * gnp.sqrt(a) + gnp.exp(a * n)",
    "gnp.dot(a, x)",
    "x[n] + x[-n] * (n // 2) - a % 0.3",
    "xp.roll(x, n) - gnp.roll(x, -n, 0)",
    "gnp.linspace(0, a, 4) + gnp.percentile(x, a) + gnp.gradient(x, a)[:4]",
    "xp.astype(x, xp.int8) > 100 * n",
]


@pytest.mark.parametrize("expression", NUMBERS)
def test_numbers_behave_as_python_numbers(put, expression):
    f = eval(f"lambda x, a, n: {expression}")
    g, x = xp.jit(f), put([0.5, 1.25, 2.0, 3.5, 0.1, 7.0], xp.float32)
    for a, n in ((0.7, 5), (2.0, 2), (0.5, 3), (np.float64(0.1), np.int32(1))):
        assert_same(g(x, a, n), host(f(x, a, n)))


def test_numbers_change_without_a_trace(put):
    g, traces = counted(lambda x, dt, n: (x[n] * (dt / 2) + xp.clip(x, -dt, dt), dt * n, n > 1))
    x = put([1.0, 2.0, 3.0], xp.float32)
    for dt, n in ((0.5, 0), (0.25, 2), (-0.0, -1)):
        y, product, is_large = g(x, dt, n)
        assert_same(y, host(x)[n] * (dt / 2) + np.clip(host(x), -dt, dt))
        assert repr((product, is_large)) == repr((dt * n, n > 1))
    assert len(traces) == 1
    with pytest.raises(IndexError, match="index 3 is out of bounds"):
        g(x, 1.0, 3)


def test_numbers_raise_as_in_python(put):
    g, x = xp.jit(lambda x, n: x + 6 // n), put([1], xp.int8)
    assert_same(g(x, 2), np.int8([4]))
    with pytest.raises(ZeroDivisionError):
        g(x, 0)
    h = xp.jit(lambda x, n: x + n)
    h(x, 1)
    with pytest.raises(OverflowError, match="300"):
        h(x, 300)


def test_static_arguments(put):
    traces = []

    @xp.jit(static_argnums=1, static_argnames="flip")
    def f(x, n, flip=False):
        traces.append(n)
        return x[:n][::-1] if flip else x[:n] * n

    x = put([1.0, 2.0, 3.0])
    for _ in range(2):
        assert f(x, 2).tolist() == f(x, n=2).tolist() == [2, 4]
        assert f(x, 3, True).tolist() == [3, 2, 1]
    assert traces == [2, 2, 3]
    with pytest.raises(TypeError, match="hashable"):
        f(x, [2])
    with pytest.raises(ValueError, match="no parameter"):
        xp.jit(lambda x: x, static_argnames="y")


@pytest.mark.parametrize(
    "body",
    [
        "x if x[0] > 0 else -x",
        "x if n > 0 else -x",
        "xp.zeros(n)",
        "x[:n]",
        "xp.sum(x, axis=n)",
        "x * math.sqrt(n)",
        "float(captured[0]) * x",
        "x[x > 0]",
        "xp.nonzero(x)",
        "xp.unique_values(x)",
        "x.tolist()",
        "np.asarray(x)",
    ],
)
def test_a_value_cannot_decide_a_branch_or_a_shape(put, body):
    scope = {"xp": xp, "np": np, "math": math, "captured": put([1.0])}
    f = eval(compile(f"lambda x, n: {body}", "mine.py", "eval"), scope)
    line = "test_jit.py" if body == "x[x > 0]" else "mine.py:1"
    with pytest.raises(TypeError, match=f"{line}.*cond.*where.*while_loop.*static_argnums"):
        xp.jit(f)(put([1.0, 2.0]), 0)


def test_writes_reach_arguments_and_captured_arrays(put):
    total, factor = put([0.0, 0.0]), put(2.0)

    def f(x):
        x[1:] *= factor
        total[...] += x[:2]
        return x[::2]

    g, traces = counted(f)
    table = put([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]])
    g(table[0])
    factor[...] = 10.0
    g(table[1])[0] = -1.0
    assert_same(table, [[1.0, 4.0, 6.0], [-1.0, 50.0, 60.0]])
    assert_same(total, [5.0, 54.0])
    assert len(traces) == 1


@pytest.mark.filterwarnings("ignore:jit")
def test_arguments_that_share_memory(put):
    whole = put(np.zeros(5))

    def f(a, b):
        mask = b > 1
        before = b[mask]
        a += 1
        b[mask] = before * 2
        whole[0] += 1
        return a + b + whole[:3]

    g = xp.jit(f)
    for pick in ("w[:3], w[:3]", "w[:3], w[2:]", "w[2:], w[2::-1]", "w[:3], w[:3].copy()"):
        for w in (put(np.zeros(5)), whole):
            found = []
            for function in (f, g):
                whole[...], w[...] = put(np.arange(5.0)), put(np.arange(5.0))
                found.append([host(function(*eval(pick))), host(w).copy(), host(whole).copy()])
            np.testing.assert_equal(*found)


def test_a_row_at_a_traced_index_is_a_view(put):
    def changes_row(x, i):
        row = x[i]
        row += 1

    def sees_write(x, i):
        row = x[i]
        x[:, 0] = 9
        return row * 1

    def updates(x, i):
        x[i] += x[i - 1]

    for f, most in ((changes_row, 4), (sees_write, 4), (updates, 1)):
        g, traces = counted(f)
        for i in (0, 1):
            x, y = put([[1, 2], [3, 4]]), put([[1, 2], [3, 4]])
            assert repr(g(x, i)) == repr(f(y, i)) and x.tolist() == y.tolist()
        assert len(traces) <= most


def test_assignment_through_masks(put):
    def f(x, c):
        active = abs(x) > c
        x[active] = (2 * x[active] + 1 / x[active] ** 2) / 3
        x[x < 0] += c
        x[x > 2] = 0.0

    values = [0.0, -3.0, 0.5, 9.0, 1.5]
    x, y = put(values), put(values)
    xp.jit(f)(x, 1.0), f(y, 1.0)
    assert_same(x, host(y))


def test_changes_to_lists_and_dicts_happen(put):
    @xp.jit
    def f(state, log):
        state["x"] = state["x"] * 2
        log.append(state["x"] + 1)

    state = {"x": put(1.0) + 0}
    for expected in (2.0, 4.0):
        f(state, log := [])
        assert (float(state["x"]), float(log[0])) == (expected, expected + 1)


def test_what_is_made_inside_is_new_at_each_call(put):
    @xp.jit
    def f(x):
        own = xp.asarray([1.0, 2.0])
        own += x
        return own, xp.asarray([5]), xp.empty(2)

    for _ in range(2):
        own, constant, _ = f(put(1.0))
        assert (own.tolist(), constant.tolist()) == ([2, 3], [5])
        constant += 1


RATE = 2.0


def times_rate(x):
    return x * RATE


def test_rebinding_a_variable_traces_again(put, monkeypatch):
    offset, traces = put(1.0), 0

    @xp.jit
    def f(x):
        nonlocal traces
        traces += 1
        return times_rate(x) + offset

    x = put(3.0)
    assert [float(f(x)), float(f(x)), traces] == [7, 7, 1]
    offset = put(5.0)
    assert float(f(x)) == 11
    monkeypatch.setitem(globals(), "RATE", 3.0)
    assert [float(f(x)), float(f(x)), traces] == [14, 14, 3]


def test_draws_advance_as_they_do_eagerly(put):
    def f(x, given, sigma):
        own = xp.random.default_rng(3)
        noise = captured.normal(0.0, sigma, 3) + given.random(3) + own.random(3)
        return x + noise + gnp.random.rand(3) * gnp.random.rand(), captured.integers(0, 9, 2)

    found = []
    for function, traces in ((f, [None]), counted(f)):
        captured, x = xp.random.default_rng(1), put([0.0, 1.0, 2.0])
        gnp.random.seed(4)
        calls = [function(x, xp.random.default_rng(seed), 0.5 + seed) for seed in range(3)]
        found.append([list(map(host, [*each, captured.random(1)])) for each in calls])
        assert len(traces) == 1
    np.testing.assert_equal(*found)
    fresh = xp.jit(lambda: xp.random.default_rng().random(2))
    assert fresh().tolist() != fresh().tolist()


@pytest.mark.portable
@pytest.mark.swiftshader
@pytest.mark.numeric
def test_checks_raise_what_they_would_eagerly_and_stop_later_writes(put):
    def f(x, i, a):
        x[0] = 7.0
        x[i + 1] = xp.linalg.solve(a, x[:2])
        x[1] += 1

    g, good, singular = xp.jit(f), put([[2.0, 0.0], [0.0, 1.0]]), put([[1.0, 1.0], [1.0, 1.0]])
    for i, a in (
        ([1, 2], good),
        ([1, 3], good),
        ([1, -9], good),
        ([1, 3], singular),
        ([0, 1], good),
    ):
        found = []
        for function in (f, g):
            x, error = put([0.0, 1.0, 2.0, 3.0]), None
            try:
                function(x, put(i), a)
            except (IndexError, xp.linalg.LinAlgError) as raised:
                error = repr(raised)
            found.append((error, x.tolist()))
        assert found[0] == found[1]


def test_checks_cost_one_wait(gpu):
    @xp.jit
    def f(x, i, a):
        return x[i * 2][i] + xp.linalg.inv(a)[0] + xp.linalg.solve(a, x[i + 1])

    arguments = [xp.asarray(x, device=gpu) for x in (np.arange(4.0), [0, 1], np.eye(2))]
    f(*arguments)
    with counting(gpu) as change:
        xp.evaluate(f(*arguments))
    assert change.host_syncs == 1


def test_what_is_known_of_values_is_checked_at_each_call(put):
    x, index = put([1.0, 2.0, 3.0]), put([0, 2])
    f, traces = counted(lambda given: x[given] + x[index])
    assert f(put([1, -1])).tolist() == f(put([1, 2])).tolist() == [3, 6] and len(traces) == 1
    with pytest.raises(IndexError, match="index 3"):
        f(put([1, 3]))
    index[0] = -4
    with pytest.raises(IndexError, match="index -4"):
        f(put([1, 2]))
    solve, b = xp.jit(xp.linalg.solve), put([1.0, 2.0])
    factor = xp.linalg.cholesky(put([[4.0, 1.0], [1.0, 3.0]]))
    assert_same(solve(factor, b), host(xp.linalg.solve(factor, b)))
    factor[0, 1] = 5.0
    assert_same(solve(factor, b), host(xp.linalg.solve(factor, b)))


def test_gradients_in_both_orders(put):
    @xp.custom_vjp
    def doubled_slope(x):
        return x * 1

    doubled_slope.defvjp(lambda x: (x * 1, None), lambda _, g: (2 * g,))

    def f(x, a):
        y = xp.checkpoint(lambda x: xp.sin(x) * xp.stop_gradient(x))(x)
        y[1:] += xp.roll(doubled_slope(x), 1)[:2] * a
        y[x > 1] = xp.log(x[x > 1] - 1)
        return xp.sum(xp.linalg.solve(xp.eye(3) * 2 + y[:, None] * 0.1, y) ** 2)

    x, (compiled, traces) = put([0.3, 2.0, -0.7]), counted(f)
    for a in (0.5, 1.5):
        wanted = host(xp.grad(f)(x, a))
        assert_close(xp.grad(compiled)(x, a), wanted, 1e-12)
        assert_close(xp.jit(xp.grad(f))(x, a), wanted, 1e-12)
    assert len(traces) == 1
    assert_close(xp.jit(xp.grad(compiled, 1))(x, 1.5), host(xp.grad(f, 1)(x, 1.5)), 1e-12)
    assert_close(xp.hessian(compiled)(x, 1.5), host(xp.hessian(f)(x, 1.5)), 1e-10)


def test_a_traced_array_that_escapes_is_refused(put):
    kept = []
    xp.jit(lambda x: kept.append(x + 1))(put([1.0]))
    assert "traced" in repr(kept[0])
    for use in (lambda: kept[0] + 1, kept[0].tolist):
        with pytest.raises(TypeError, match="has no values outside"):
            use()


def test_other_threads_run_as_usual_during_a_trace(put):
    x, seen = put([1.0, 2.0]), []

    @xp.jit
    def f(y):
        thread = threading.Thread(target=lambda: seen.append((x * 2).tolist()))
        thread.start(), thread.join()
        return x + y

    assert f(x).tolist() == seen[0] == [2, 4]


def test_it_warns_once_and_its_cache_is_bounded():
    f, x = xp.jit(lambda x: x + 1), xp.zeros(200, device="cpu")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for n in range(200):
            f(x[:n])
    assert [each.category for each in caught] == [RuntimeWarning]
    assert len(f._traces) <= 64


def test_it_keeps_no_argument_alive(put):
    f, x = xp.jit(lambda x, i: x[i] * 2), put([1.0, 2.0])
    storage = weakref.ref(x._tensor.storage)
    gc.disable()
    try:
        f(x, put([0])).tolist()
        del x
        assert storage() is None
    finally:
        gc.enable()


def test_its_program_is_text():
    f = xp.jit(lambda x, a: xp.sum(x[1:] * (a + 1)))
    assert f.program(xp.zeros(3, device="cpu"), 2.0).splitlines() == [
        "program(v0: float64[3], s0: float64):",
        "    v1: float64[2] = multiply(v0.view(float64[2], strides=(1,), offset=1), s0)",
        "    v2: float64[] = Reduce[kind=sum, axes=(0,)](v1)",
        "    return v2",
    ]


@xp.jit
def at_module_level(x):
    return -x


def test_it_pickles():
    assert pickle.loads(pickle.dumps(at_module_level)) is at_module_level
    assert float(pickle.loads(pickle.dumps(xp.jit(times_rate)))(xp.asarray(1.0))) == RATE


def test_calls_fuse_with_their_neighbours_and_are_planned_once(gpu):
    # Where float64 is emulated, two of its tanh are too much code for one kernel.
    f, x = xp.jit(lambda x, a: xp.tanh(x) * a + 1), xp.asarray(np.float32([1, 2]), device=gpu)
    xp.evaluate(f(f(x, 2.0) - x, 3.0))
    planned = gpu._backend.windows_planned
    with counting(gpu) as change:
        xp.evaluate(f(f(x, 4.0) - x, 5.0))
    assert (change.dispatches, change.kernels_compiled, change.host_syncs) == (1, 0, 0)
    assert gpu._backend.windows_planned == planned


@pytest.mark.parametrize("options", [{"memory_limit": 1 << 24}, {"shared": True}, None])
def test_on_other_domains(options, paged):
    def f(x):
        x[::2] += xp.sort(x)[: x.size // 2]
        return xp.fori_loop(0, 3, lambda i, y: y + xp.cumulative_sum(y) * 0.5**20, x)[::999]

    device, data = xp.Domain(**options).gpu if options else paged, np.sin(np.arange(20_000))
    x, y = xp.asarray(data, device=device), xp.asarray(data, device=device)
    assert_same(xp.jit(f)(x), host(f(y)))
    assert_same(x, host(y))

"""Loops and branches give what Python's give, and stay on the device."""

import signal

import numpy as np
import pytest
from support import assert_close, assert_same, counting, host, in_own_process

import array_api_gpu as xp
import array_api_gpu.numpy as gnp


@pytest.fixture
def put(device):
    with xp.default_device(device):
        yield lambda values, dtype=None: xp.asarray(values, dtype=dtype)


@pytest.fixture(params=["eager", "jit"])
def wrap(request):
    return xp.jit if request.param == "jit" else lambda f: f


def in_python(lower, upper, body, value):
    for i in range(lower, upper):
        value = body(i, value)
    return value


def stencil(i, u):
    u[1:-1] += 0.25 * (u[2:] - 2 * u[1:-1] + u[:-2])
    return u


def sweep(i, u):
    u[i] += 0.5 * u[i - 1]
    return u


BODIES = {
    "elementwise": lambda i, x: x * 0.5 + i * 0.1,
    "by a reduction": lambda i, x: x - xp.mean(x) / (i + 1),
    "reversed": lambda i, x: x[::-1] + 1,
    "stencil": stencil,
    "sweep": sweep,
    "nested": lambda i, x: xp.fori_loop(0, 2, lambda j, y: y * 0.5 + i * j, x),
    "branching": lambda i, x: xp.cond(i % 2 == 0, lambda: x + 1, lambda: x * 3),
    "unchanged": lambda i, x: x,
}


@pytest.mark.portable
@pytest.mark.parametrize("name", BODIES)
def test_fori_loop_has_the_bits_of_a_python_loop(put, wrap, name):
    body, x = BODIES[name], put(np.sin(np.arange(8)), xp.float32)
    for lower, upper in ((1, 8), (2, 4), (5, 3)):
        found = wrap(lambda x, a, b: xp.fori_loop(a, b, body, x))(x, lower, upper)
        assert_same(found, host(in_python(lower, upper, body, x.copy())))
    assert_same(xp.fori_loop(put(1), put(4), body, x), host(in_python(1, 4, body, x.copy())))
    assert_same(x, np.sin(np.arange(8)).astype("float32"))


@pytest.mark.portable
@pytest.mark.swiftshader
@pytest.mark.numeric
def test_carries_that_change_places_or_differ_in_shape(put, wrap):
    def body(i, state):
        (a, b), t = state["pair"], state["t"]
        return {"t": t + 0.5, "pair": (b, a + b * t)}

    init = {"pair": (put([1.0, 0.0], xp.float32), put([0.5, 1.0], xp.float32)), "t": 0.0}
    found, wanted = wrap(lambda s: xp.fori_loop(0, 5, body, s))(init), in_python(0, 5, body, init)
    assert float(found["t"]) == 2.5
    for x, y in zip(found["pair"], wanted["pair"]):
        assert_same(x, host(y))


@pytest.mark.portable
@pytest.mark.swiftshader
@pytest.mark.numeric
def test_an_elementwise_body_loops_inside_one_kernel(gpu):
    x, table = xp.asarray([1.0, 2.0], device=gpu), xp.asarray(np.arange(70_000.0), device=gpu)
    xp.evaluate(xp.fori_loop(0, 10, lambda i, y: y + table[i], x))
    with counting(gpu) as change:
        y = xp.fori_loop(0, 70_000, lambda i, y: y + table[i], x)
    assert_same(y, host(x) + 69_999 * 35_000)
    assert change.dispatches <= 20 and change.kernels_compiled == change.host_syncs == 0


def test_more_turns_plan_and_compile_nothing(gpu):
    u = xp.asarray(np.ones(50), device=gpu)
    xp.evaluate(xp.fori_loop(0, 3, stencil, u))
    planned = gpu._backend.windows_planned
    with counting(gpu) as change:
        xp.evaluate(xp.fori_loop(0, 300, stencil, u))
    assert change.kernels_compiled == change.host_syncs == 0 and change.dispatches <= 601
    assert gpu._backend.windows_planned == planned


@pytest.mark.portable
@pytest.mark.swiftshader
@pytest.mark.numeric
@pytest.mark.parametrize("reverse", [False, True])
def test_scan(put, wrap, reverse):
    def step(total, x):
        total = total * 0.5 + xp.sum(x["a"]) * x["b"]
        return total, (total, x["a"] > 2, None)

    a, b = np.arange(8, dtype="float32").reshape(2, 4).T, np.int8([1, 2, 3, 4])
    last, (totals, large, nothing) = wrap(lambda xs: xp.scan(step, 0.0, xs, reverse=reverse))(
        {"a": put(a), "b": put(b)}
    )
    wanted, total = np.zeros(4, "float32"), np.float32(0)
    for i in range(4)[:: -1 if reverse else 1]:
        wanted[i] = total = total * 0.5 + a[i].sum() * b[i]
    assert_same(totals, wanted), assert_same(last, total), assert_same(large, a > 2)
    assert nothing is None


def test_scan_without_rows(put):
    assert xp.scan(lambda c, _: (c * 2, c), 1, length=4)[1].tolist() == [1, 2, 4, 8]
    last, stacked = xp.scan(lambda c, x: (c + x, x), put([1.0, 2.0]), xp.zeros((0, 2)))
    assert (last.tolist(), stacked.shape) == ([1, 2], (0, 2))


@pytest.mark.portable
@pytest.mark.swiftshader
@pytest.mark.numeric
def test_while_loop(put, wrap):
    def smooth(u, limit):
        def step(state):
            n, u = state
            return n + 1, stencil(n, u)

        return xp.while_loop(lambda state: xp.max(state[1]) > limit, step, (0, u))

    f, start = wrap(smooth), put([0.0, 1.0, 8.0, 1.0, 0.0, 0.0, 0.0])
    for limit in (0.01, 9.0, 3.0, 0.001, 0.5):
        u, n = start.copy(), 0
        while xp.max(u) > limit:
            u, n = stencil(n, u), n + 1
        turns, found = f(start, limit)
        assert int(turns) == n
        assert_same(found, host(u))


def test_a_settled_while_loop_waits_once(gpu):
    f = xp.jit(lambda x: xp.while_loop(lambda y: xp.sum(y) < 1e9, lambda y: y * 1.5, x))
    x = xp.asarray([1.0, 2.0], device=gpu)
    for most in (7, 1):
        with counting(gpu) as change:
            f(x)
        assert change.host_syncs <= most


@pytest.mark.parametrize("size", [2, 3_000_000])  # the larger waits, and runs only one branch
def test_cond_has_only_the_chosen_writes_and_errors(put, wrap, size):
    log = put([0, 0])

    def if_true(x, i):
        log[0] += 1
        return xp.sqrt(x * 4), x[i]

    def if_false(x, i):
        log[1:] += 10
        x[0] = -5.0
        return x, 0

    f, x = wrap(lambda p, x, i: xp.cond(p, if_true, if_false, x, i + 0)), xp.ones(size)
    assert [float(y.max()) for y in f(put(True), x, put(1))] == [2, 1]
    assert [float(y.min()) for y in f(put(False), x, put(size))] == [-5, 0]
    with pytest.raises(IndexError, match=f"index {size} is out of bounds"):
        f(put(True), x, put(size))
    assert log[1] == 10 and log[0] >= 1 and x[0] == -5


def test_writes_to_captured_arrays(put, wrap):
    history = xp.zeros((5, 2))

    def body(i, x):
        history[i + 1, ::-1] = x
        return x + history[i]

    wrap(lambda x: xp.fori_loop(0, 3, body, x))(put([1.0, 2.0]))
    assert history.tolist() == [[0, 0], [2, 1], [2, 1], [3, 3], [0, 0]]


def test_a_failed_check_ends_the_loop_and_changes_nothing(put, wrap):
    x = put([1.0, 2.0, 3.0])

    def body(i):
        x[i] = 0.0
        return i + 1

    with pytest.raises(IndexError, match="index 3 is out of bounds for axis 0 with size 3"):
        wrap(lambda: xp.while_loop(lambda i: i >= 0, body, 0))()
    assert x.tolist() == [1, 2, 3]


def test_each_turn_draws_as_a_python_loop_does(put, wrap):
    def body(i, x):
        inner = loop(0, 2, lambda j, y: y * 0.5 + rng.random(2), x)
        return inner + rng.normal(size=2) + xp.random.default_rng(0).random(2)

    found = []
    for loop in (in_python, xp.fori_loop):
        rng = xp.random.default_rng(5)
        f = wrap(lambda x, loop=loop: loop(0, 3, body, x))
        found.append([host(f(f(xp.zeros(2)))), host(rng.random(2))])
    np.testing.assert_equal(*found)


def test_draws_never_repeat(put, wrap):
    rng = xp.random.default_rng(0)

    def draws():
        seen = xp.zeros(6)

        def body(i):
            seen[i] = rng.random()
            return i + 1

        xp.while_loop(lambda i: i < 6, body, 0)
        return xp.concat([seen, xp.scan(lambda c, _: (c, gnp.random.rand(1)[0]), 0, length=6)[1]])

    f = wrap(draws)
    assert len({*f().tolist(), *f().tolist()}) == 24


def test_gradients(put, wrap):
    xs = put(np.cos(np.arange(12.0)).reshape(4, 3))

    def step(w, state, x):
        h, count = state
        h = xp.cond(x[0] > 0, lambda: xp.tanh(w @ h + x), lambda: h * x[1])
        h[0] += 0.5 * h[2]
        return (h, count + 1), xp.sum(h * h)

    def with_scan(w, h, xs):
        (h, _), ys = xp.scan(lambda state, x: step(w, state, x), (h, 0), xs, reverse=True)
        return xp.sum(xp.fori_loop(0, 3, lambda i, y: xp.sin(y) * w[i], h)) + ys[0] * ys[2]

    def unrolled(w, h, xs):
        state, ys = (h * 1, 0), []
        for x in xs[::-1]:
            state, y = step(w, state, x)
            ys.insert(0, y)
        return xp.sum(in_python(0, 3, lambda i, y: xp.sin(y) * w[i], state[0])) + ys[0] * ys[2]

    arguments = put(np.sin(np.arange(9.0)).reshape(3, 3)), put([0.1, -0.4, 0.9]), xs
    wanted = xp.grad(unrolled, (0, 1, 2))(*arguments)
    for found, g in zip(wrap(xp.grad(with_scan, (0, 1, 2)))(*arguments), wanted):
        assert_close(found, host(g), 1e-12, 1e-15)
    assert_close(xp.grad(xp.jit(with_scan))(*arguments), host(wanted[0]), 1e-12, 1e-15)


def test_second_derivatives(put):
    def power(x):
        return xp.fori_loop(0, 4, lambda i, y: y * x, 1.0)

    assert float(xp.grad(xp.grad(power))(put(2.0))) == 48


def test_a_linear_loop_keeps_nothing_for_its_gradient():
    gpu = xp.Domain().gpu
    u = xp.asarray(np.ones(10_000), device=gpu)
    xp.evaluate(xp.grad(lambda u: xp.sum(xp.fori_loop(0, 100, stencil, u)))(u))
    assert gpu.domain.stats().peak_bytes < 12 * u.nbytes


def test_while_loop_has_no_gradient(put):
    with pytest.raises(NotImplementedError, match="fori_loop or scan"):
        xp.grad(lambda x: xp.while_loop(lambda y: y < 5, lambda y: y * 2, x))(put(1.0))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("xp.fori_loop(0, 2, lambda i, y: y[:1], x)", "same shape and dtype"),
        ("xp.fori_loop(0, 2, lambda i, y: y > 0, x)", "same shape and dtype"),
        ("xp.fori_loop(0, 2, lambda i, y: (y, y), x)", "nested alike"),
        ("xp.fori_loop(0, 2.5, lambda i, y: y, x)", "integer"),
        ("xp.fori_loop(0, 2, lambda i, y: y if i else -y, x)", "cond or where"),
        ("xp.while_loop(lambda y: y > 0, lambda y: y, x)", "one truth value"),
        ("xp.cond(x[0] > 0, lambda: x, lambda: x[:1])", "both branches"),
        ("xp.scan(lambda c, y: c, x, x)", "pair"),
        ("xp.scan(lambda c, y: (c, y), x, x, length=3)", "length"),
        ("xp.fori_loop(0, 2, lambda i, y: y * gnp.random.rand(), x)", "draw an array"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        eval(call, globals() | {"x": xp.ones(2, device="cpu")})


@in_own_process
def test_ctrl_c_stops_an_endless_loop():
    x = xp.ones(4, device="gpu")
    xp.while_loop(lambda y: xp.sum(y) > 9, lambda y: y * 1.0, x)
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    for endless in (
        lambda: xp.while_loop(lambda y: xp.sum(y) > 0, lambda y: y * 1.0, x),
        lambda: xp.fori_loop(0, 10**15, lambda i, y: y[::-1], x),
    ):
        signal.setitimer(signal.ITIMER_REAL, 0.5)
        with pytest.raises(KeyboardInterrupt):
            endless()
        assert (x + 1).tolist() == [2.0] * 4


@pytest.mark.portable
@pytest.mark.parametrize("width", [1, 7, 64])
def test_rows_at_the_turn_are_views(width, gpu, rng):
    def body(i, state):
        u, w, total = state
        u[i] += 2 * u[i - 3] - u[(i * 7) % 50]
        w[-1 - i // 2, 1:] = u[i, :-1] + w[i, :-1]
        u[i], u[49 - i] = u[49 - i] * 1, u[i] % 1000
        return u, w, total + u[i] @ w[i]

    data = rng.integers(0, 5, (2, 50, width)).astype(np.int32)
    for lower in 0, 3, 11:
        expected = *data.copy(), np.int32(0)
        for i in range(lower, 50):
            expected = body(i, expected)
        start = [xp.asarray(x, device=gpu) for x in (*data, np.int32(0))]
        for result, wanted in zip(xp.fori_loop(lower, 50, body, tuple(start)), expected):
            assert result.tolist() == wanted.tolist()


def test_a_sweep_takes_one_launch_a_turn(gpu):
    def sweep(i, u):
        u[i] += 0.5 * u[i - 1]
        return u

    u = xp.ones((200, 16), dtype=xp.float32, device=gpu)
    planned = gpu._backend.windows_planned
    with counting(gpu) as change:
        last = xp.fori_loop(1, 200, sweep, u)[-1].tolist()
    assert last == [2.0] * 16
    assert change.dispatches <= 202
    assert gpu._backend.windows_planned <= planned + 8


def test_a_write_to_a_copy_of_a_row_is_refused(put):
    def lost(i, x):
        x[i][0] = 1.0
        return x

    def put_back(i, x):
        row = x[i - 1]
        row[0] = i
        x[i - 1] = row
        return x

    with pytest.raises(TypeError, match=r"x\[i, j\] = value"):
        xp.fori_loop(0, 2, lost, put(np.zeros((2, 2))))
    assert xp.fori_loop(0, 2, put_back, put(np.zeros((2, 2)))).tolist() == [[1, 0], [0, 0]]


def test_a_gram_matrix_in_a_loop_has_the_plain_bits(gpu, rng):
    xs = xp.asarray(rng.standard_normal((3, 700, 40)), dtype=xp.float32, device=gpu)
    grams = xp.scan(lambda _, x: (None, x.T @ x), None, xs)[1]
    assert grams.tolist() == [(x.T @ x).tolist() for x in xs]

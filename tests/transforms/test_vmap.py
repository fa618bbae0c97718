"""`vmap` against a Python loop. `test_rules.py` takes each primitive through it too."""

import collections
import dataclasses

import numpy as np
import pytest
from support import assert_close, assert_same, counting, host

import array_api_gpu as xp
import array_api_gpu.numpy as onp
from array_api_gpu._host.memory import HostMemory
from array_api_gpu._transforms import batching


@pytest.fixture
def cpu():
    with xp.default_device("cpu"):
        yield


def rows(rng, *shape, device="cpu"):
    return xp.asarray(rng.standard_normal(shape), device=device)


def looped(f, *stacks):
    results = [f(*[x[n] for x in stacks]) for n in range(len(stacks[0]))]
    return xp.tree.map(lambda *xs: xp.stack([xp.asarray(x) for x in xs]), *results)


def check(f, *stacks, compiled=True):
    def copies():
        return [x.copy() for x in stacks]

    expected = looped(f, *(written := copies()))
    for batched in [xp.vmap(f), xp.jit(xp.vmap(f)), xp.vmap(xp.jit(f))][: 3 if compiled else 1]:
        found = batched(*(given := copies()))
        xp.tree.map(lambda x, y: assert_close(x, host(y), 1e-11, 1e-12), found, expected)
        for x, y in zip(given, written):
            assert_close(x, host(y), 1e-11, 1e-12)


# Axes and containers


def test_axes(cpu, rng):
    x, y = rows(rng, 2, 3, 4), rows(rng, 4, 3)
    found = xp.vmap(lambda a, b: a @ b, in_axes=(1, -1), out_axes=-1)(x, y)
    assert_close(found, np.einsum("ibk,kb->ib", host(x), host(y)), 1e-13)
    shared, own = xp.vmap(lambda a, b: (b + 1, a + 1), (0, None), (None, 1))(x, y)
    assert_same(shared, host(y) + 1)
    assert_same(own, np.moveaxis(host(x) + 1, 0, 1))
    assert_same(xp.vmap(lambda a, *, b: a[0, 0] + b)(x, b=xp.ones(2)), host(x)[:, 0, 0] + 1)
    assert_same(xp.vmap(lambda: 2.5, axis_size=3)(), [2.5] * 3)


def test_containers(cpu, rng):
    Pair = collections.namedtuple("Pair", "a b")

    @dataclasses.dataclass(frozen=True)
    class Model:
        weights: object
        name: str = dataclasses.field(metadata={"static": True})

    def f(pair, table, model):
        return {"y": Model(pair.a * pair.b + table["k"][0] * model.weights, model.name), "n": None}

    x, k = rows(rng, 5), rows(rng, 2, 5)
    found = xp.vmap(f, (Pair(0, None), {"k": 1}, 0))(Pair(x, 2.0), {"k": k}, Model(x, "m"))
    assert found["n"] is None and found["y"].name == "m"
    assert_close(found["y"].weights, host(x * 2 + k[0] * x), 1e-14)


def test_results_are_new_arrays(cpu):
    x, shared = xp.ones((1, 3)), xp.ones(3)
    for y in xp.vmap(lambda a: (a, a, a[::-1], shared))(x):
        y += 1
        assert y.tolist() == [[2, 2, 2]]
    assert x.tolist() == [shared.tolist()] == [[1, 1, 1]]


def test_an_empty_batch(device):
    def f(a):
        out = xp.zeros(3, device=device)
        out[xp.argmax(a[0])] = xp.linalg.inv(a)[0, 0]
        return xp.fori_loop(0, 2, lambda i, v: a @ v, xp.sort(out))

    assert xp.vmap(f)(xp.zeros((0, 3, 3), device=device)).shape == (0, 3)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: xp.vmap(3), TypeError, "needs a function"),
        (lambda x: xp.vmap(abs, "0"), TypeError, "in_axes must hold"),
        (lambda x: xp.vmap(abs, (0, 0))(x), TypeError, "length 1"),
        (lambda x: xp.vmap(abs, 2)(x), ValueError, "has 2 for an array with 2 axes"),
        (lambda x: xp.vmap(abs, 0, 2)(x), ValueError, "out_axes has 2"),
        (lambda x: xp.vmap(abs, None)(x), ValueError, "no argument is batched"),
        (lambda x: xp.vmap(abs, 0, None)(x), ValueError, "differs between members"),
        (lambda x: xp.vmap(xp.add)(x, x.T), ValueError, r"one length, got \[2, 3\]"),
        (lambda x: xp.vmap(xp.add)(x, 1.0), TypeError, "needs an array for a batched"),
        (lambda x: xp.vmap(lambda a: "a")(x), TypeError, "must return arrays"),
        (lambda x: xp.vmap(lambda a: a[a > 0])(x), TypeError, "shape of this result depends"),
        (lambda x: xp.vmap(xp.nonzero)(x), TypeError, "shape of this result depends"),
        (lambda x: xp.vmap(lambda a: a if a[0] > 0 else -a)(x), TypeError, "test_vmap.py.*cond"),
        (lambda x: xp.vmap(lambda a: a.tolist())(x), TypeError, "each member has its own"),
        (lambda x: xp.vmap(lambda a: x.fill(0))(+x), TypeError, "one array from outside"),
        (lambda x: xp.vmap(lambda a, b: b.fill(0), (0, None))(+x, x), TypeError, "from outside"),
        (lambda x: xp.vmap(lambda a, b: a.fill(0))(x, x[::-1]), TypeError, "another way"),
        (lambda x: xp.vmap(lambda a: a.fill(x[0, 0]))(x), TypeError, "another way"),
    ],
)
def test_refusals(cpu, call, error, message):
    x = xp.ones((2, 3))
    with pytest.raises(error, match=message):
        call(x)
    assert xp.all(x == 1)


def test_a_member_that_is_kept_has_no_values(cpu):
    kept = []
    xp.vmap(lambda a: kept.append(a + 1))(xp.ones((2, 3)))
    with pytest.raises(TypeError, match="return it instead"):
        kept[0].tolist()


def test_a_member_can_be_printed(cpu, capsys):
    xp.vmap(lambda a: print(f"{a[0]:.2f}", _fills_its_own(a)[0]))(xp.ones((2, 3)))
    assert capsys.readouterr().out.count("<traced>") == 2


# Writes and masks


def _fills_its_own(a):
    out = xp.zeros((2, 3), device=a.device)
    row = out[1]
    out[0] = xp.asarray([1.0, 2.0, 3.0], device=a.device)
    out[1, 1:] = a[:2]
    return out, row * 2


def _writes_to_its_argument(a):
    a[1:] += a[:-1]
    a[xp.argmin(a)] = 9
    return xp.sum(a)


def _masks(a):
    b = +a
    b[a > 0] = xp.sqrt(a[a > 0])
    b[b < 0] *= 2
    return b, xp.sum(a[a > 0]), xp.max(b[b > -9])


@pytest.mark.portable
@pytest.mark.parametrize("f", [_fills_its_own, _writes_to_its_argument, _masks])
def test_writes(f, device, rng):
    check(f, rows(rng, 4, 3, device=device))


def test_writes_reach_an_argument_along_any_axis(cpu, rng):
    x = rows(rng, 3, 4)
    looped(_writes_to_its_argument, (expected := x.copy()).T)
    xp.vmap(_writes_to_its_argument, 1)(x)
    assert_same(x, host(expected))


def test_two_parts_of_one_array_can_be_written(cpu):
    state = xp.ones((2, 3, 4))
    xp.vmap(lambda x, v: (x.__iadd__(v), v.fill(5)))(*state)
    assert state[:, 0, 0].tolist() == [2, 5]


def test_what_the_members_share_can_be_read(cpu, rng):
    mask = xp.asarray([True, False, True])
    check(lambda a: a[mask][: int(xp.sum(mask))], rows(rng, 4, 3), compiled=False)


@pytest.mark.parametrize("dtype", ["float64", "complex128", "int64"])
@pytest.mark.parametrize("side", ["left", "right"])
def test_each_member_searches_its_own_vector(cpu, rng, dtype, side):
    x = xp.astype(xp.asarray(rng.integers(0, 4, (5, 6))), getattr(xp, dtype))
    if dtype != "int64":
        x[::2, 0] = xp.nan
    check(lambda a, b: xp.searchsorted(xp.sort(a), b, side=side), x, x[::-1])


# Errors that depend on values


@pytest.mark.parametrize("wrap", [xp.vmap, lambda f: xp.jit(xp.vmap(f))])
def test_the_error_of_one_member_is_raised(cpu, wrap):
    x, at = xp.ones((2, 3)), xp.asarray([1, 7])
    for f in lambda a, i: a[i], lambda a, i: xp.fori_loop(0, 2, lambda _, s: s + a[i], 0.0):
        with pytest.raises(IndexError, match="index 7 is out of bounds for axis 0 with size 3"):
            wrap(f)(x, at)
        assert wrap(f)(x, at % 3).shape == (2,)
    with pytest.raises(xp.linalg.LinAlgError, match="singular"):
        wrap(xp.linalg.inv)(xp.stack([xp.eye(2), xp.ones((2, 2))]))


def test_a_branch_that_a_member_does_not_take_does_not_fail(cpu):
    def f(a, i):
        return xp.cond(i < 3, lambda: a[i], lambda: -a[0])

    check(f, xp.reshape(xp.arange(6.0), (2, 3)), xp.asarray([1, 7]))


# Loops and branches


def _newton(c):
    def step(state):
        return state[0] + 1, (state[1] + c / state[1]) / 2

    return xp.while_loop(lambda s: xp.max(xp.abs(s[1] ** 2 - c)) > 1e-9, step, (0, c + 1))


def _scan(c):
    steps = xp.arange(4.0, device=c.device)
    return xp.scan(
        lambda s, x: (s * x[0] + x[1], (s, x[1])), 1.0, (c[:1] + steps, steps), reverse=True
    )


def _writes_in_a_loop(c):
    out = xp.zeros((4, 3), device=c.device)

    def body(i, s):
        out[i] = s * c
        return s + 1

    return xp.fori_loop(0, 4, body, 0.5), out


def _branches(c):
    return xp.cond(c[0] > 1, lambda v: xp.sqrt(v - 1 + v[0]), lambda v: xp.sort(v) * xp.sum(v), c)


def _a_bound_for_each(c):
    return xp.fori_loop(0, xp.astype(c[0] * 2, xp.int64), lambda i, s: s + i * c, 0 * c)


def _a_loop_that_must_not_start(c):
    """For the members that do not take the branch, the inner loop would never end."""
    return xp.cond(
        c[0] > 1, lambda: xp.while_loop(lambda s: s < 9, lambda s: s * c[0], c[0]), lambda: c[1]
    )


def _shared_conditions(c):
    flag = xp.asarray(True, device=c.device)
    return xp.while_loop(
        lambda s: s[0] < 3, lambda s: (s[0] + 1, xp.cond(flag, xp.sin, xp.cos, s[1])), (0, c)
    )


LOOPS = [
    _newton, _scan, _writes_in_a_loop, _branches, _a_bound_for_each, _a_loop_that_must_not_start,
    _shared_conditions,
]  # fmt: skip
STARTS = [[0.5, 2.0, 3.0], [1.5, 0.1, 40.0], [3.0, 1.0, 1.0]]


@pytest.mark.parametrize("f", LOOPS)
def test_loops(f, cpu):
    check(f, xp.asarray(STARTS))
    stacks = xp.asarray([STARTS, STARTS[::-1]])
    check(xp.vmap(f), stacks)


@pytest.mark.portable
@pytest.mark.parametrize("f", [_newton, _scan, _branches])
def test_loops_on_a_gpu(f, gpu):
    check(f, xp.asarray(STARTS, device=gpu), compiled=False)


@pytest.mark.parametrize("f", LOOPS)
def test_forward_derivatives_of_loops(f, cpu, rng):
    def total(c):
        return sum(xp.sum(xp.sin(x)) for x in xp.tree.leaves(f(c)) if x.dtype.kind == "f")

    stack, direction = xp.asarray(STARTS) + 0.1, rows(rng, 3)
    slopes = xp.jit(xp.vmap(lambda c: xp.jvp(total, (c,), (direction,))[1]))(stack)
    up, down = (looped(total, stack + h * direction) for h in (1e-6, -1e-6))
    assert_close(slopes, host((up - down) / 2e-6), 1e-6, 1e-7)
    assert_close(xp.jvp(xp.vmap(total), (stack,), (stack * 0 + direction,))[1], host(slopes), 1e-12)
    assert_close(xp.jacfwd(total)(stack[1]) @ direction, host(slopes[1]), 1e-12)


def test_an_untaken_branch_spoils_no_gradient(cpu):
    w = xp.ones((2, 2))

    def f(w, x):
        return xp.cond(x[0] > 0, lambda: xp.sum(w @ xp.sqrt(x)), lambda: xp.sum(w @ x))

    x = xp.asarray([[4.0, 1.0], [-1.0, -3.0]])
    found = xp.grad(lambda w, x: xp.sum(xp.vmap(f, (None, 0))(w, x)), (0, 1))(w, x)
    assert [g.tolist() for g in found] == [[[1, -2], [1, -2]], [[0.5, 1], [2, 2]]]


# Random numbers


def _distinct(x):
    return np.unique(host(x)).size == x.size


def test_each_member_draws_its_own_numbers(device):
    def run(wrap):
        rng = xp.random.default_rng(0, device=device)

        def f():
            _, drawn = xp.scan(lambda c, _: (c, rng.random(2)), rng.random(), length=3)
            return xp.concat([drawn.ravel(), rng.random(2)])

        batched = wrap(xp.vmap(xp.vmap(f, axis_size=3), axis_size=2))
        return xp.stack([batched(), batched()])

    assert _distinct(found := run(lambda f: f))
    assert_same(run(xp.jit), host(found))


def test_a_batch_inside_a_loop_draws_anew_at_each_turn(cpu):
    rng = xp.random.default_rng(0)
    inner = xp.vmap(lambda: xp.scan(lambda c, _: (c, rng.random()), 0, length=2)[1], axis_size=3)
    assert _distinct(xp.scan(lambda c, _: (c, inner()), 0, length=4)[1])


def test_numpys_shared_state_gives_each_member_its_own(cpu):
    def f():
        random = onp.random
        return xp.stack([random.rand(), random.normal(0, 1, None), random.randn(2)[0]])

    assert _distinct(xp.vmap(f, axis_size=5)())


def test_a_generator_that_is_seeded_inside_gives_what_it_would_in_a_loop(cpu):
    check(lambda x: x + xp.random.default_rng(3).normal(size=2), xp.zeros(4))


# Launches


@pytest.mark.parametrize("transform", [lambda f: f, xp.grad])
def test_a_batch_takes_the_launches_of_one_member(gpu, rng, transform):
    def loss(w, x):
        return xp.sum(xp.tanh(w.T @ xp.tanh(w @ x)) ** 2)

    def launches(f, *arguments):
        with counting(gpu) as change:
            xp.evaluate(f(*arguments))
        assert not change.host_syncs
        return change.dispatches

    w, x, f = rows(rng, 6, 5, device=gpu), rows(rng, 64, 5, device=gpu), transform(loss)
    few, many = (launches(xp.vmap(f, (None, 0)), w, x[:n]) for n in (32, 64))
    # One member's hidden layer is so small that it is computed twice instead of being stored.
    assert few == many <= launches(f, w, x[0]) + 1


def _rotation(state):
    def step(_, s):
        return s + 0.01 * xp.stack([s[1], -s[0] * xp.sum(s * s)])

    return xp.fori_loop(0, 100, step, state[:2])


def test_a_loop_on_a_few_numbers_stays_in_one_kernel(gpu):
    xp.evaluate(x := xp.asarray(STARTS, device=gpu) / 9)
    with counting(gpu) as change:
        xp.evaluate(found := xp.vmap(_rotation)(x))
    assert change.dispatches <= 4
    assert_close(found, host(looped(_rotation, x.to_device("cpu"))), 1e-12)


def _mixes_a_matrix(c):
    def step(m, row):
        m[0, ::-1] = xp.astype(m[1] + xp.arange(2), xp.float32) * row
        return xp.tanh(m.T @ m) * xp.prod(m, axis=0) + c[2], (m.T, xp.sum(m) > 1)

    return xp.scan(step, c[:2, None] * c[1:], xp.stack([c[:2], c[1:], c[::2]]) / 9, reverse=True)


@pytest.mark.parametrize("f", [_rotation, _mixes_a_matrix])
def test_loops_element_by_element(f, cpu, monkeypatch):
    """The host does not do this by itself, since it has no launches to save."""
    calls, scalarised = [], batching.scalarised
    monkeypatch.setattr(HostMemory, "on_host", False)
    monkeypatch.setattr(batching, "scalarised", lambda *a: calls.append(a) or scalarised(*a))
    check(f, x := xp.asarray(STARTS) / 9)
    gradient = xp.grad(lambda c: xp.sum(xp.tree.leaves(f(c))[0]))
    check(gradient, x, compiled=False)
    assert calls

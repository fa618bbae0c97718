"""Forward derivatives, Jacobians, custom rules, and nestings of all the transformations."""

import dataclasses

import numpy as np
import pytest
from support import assert_close, assert_same, counting, host

import array_api_gpu as xp
from array_api_gpu._api import differentiation
from array_api_gpu.scipy import ndimage


@pytest.fixture(autouse=True)
def on_the_host():
    with xp.default_device("cpu"):
        yield


def test_jvp_of_nests():
    def f(p, n):
        return {"y": p["a"] * p["b"] ** n, "k": xp.argmax(p["a"])}, "aux"

    a = xp.asarray([1.0, 2.0])
    primals, tangents = ({"a": a, "b": 3.0}, 2), ({"b": 1.0, "a": None}, None)
    value, slope, aux = xp.jvp(f, primals, tangents, has_aux=True)
    assert (value["y"].tolist(), slope["y"].tolist()) == ([9, 18], [6, 12])
    assert (int(slope["k"]), aux) == (0, "aux")
    assert float(value["y"][0]) == 9, "a result no longer has a tangent, and so can be read"


def test_jvp_works_on_copies_and_follows_writes_to_other_arrays():
    x, t, buffer = xp.ones(2), xp.ones(2), xp.zeros(3)

    def f(x):
        x *= 3
        buffer[1:] = x
        return buffer * buffer

    assert xp.jvp(f, (x,), (t,))[1].tolist() == [0, 18, 18]
    assert (x.tolist(), t.tolist(), buffer.tolist()) == ([1, 1], [1, 1], [0, 3, 3])
    assert xp.jvp(lambda x: buffer * x[0], (x,), (0 * t,))[1].tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: xp.jvp(abs, x, x), TypeError, "must be tuples"),
        (lambda x: xp.jvp(abs, (x,), (x, x)), TypeError, "length 1"),
        (lambda x: xp.jvp(abs, (x,), (x[1:],)), ValueError, "needs a tangent of shape"),
        (lambda x: xp.jvp(abs, (x,), (x * 1j,)), TypeError, "must be real"),
        (lambda x: xp.jvp(abs, (x > 0,), (x,)), TypeError, "cannot differentiate by bool"),
        (lambda x: xp.jvp(lambda x: x * float(x[0]), (x,), (x,)), TypeError, "Python number"),
        (lambda x: xp.jvp(lambda x: x.view(xp.float32) + 1, (x,), (x,)), TypeError, "bytes"),
        (lambda x: xp.jvp(lambda x: x.view(xp.int64).fill(0), (x,), (x,)), TypeError, "bytes"),
        (lambda x: xp.jacfwd(abs)(x * 1j), TypeError, "needs real values"),
        (lambda x: xp.jacfwd(xp.special.gammainc)(x, x), NotImplementedError, "shape parameter"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call(xp.ones(3))


def test_a_missing_derivative_matters_only_if_a_result_depends_on_it():
    x = xp.asarray([1.0, 5.0, 2.0])
    slope = xp.jvp(lambda x: xp.where(x > ndimage.median_filter(x, 3), x, 0), (x,), (x,))[1]
    assert slope.tolist() == [0, 5, 0]
    with pytest.raises(NotImplementedError, match="rank filters"):
        xp.jvp(lambda x: ndimage.median_filter(x, 3) * 2, (x,), (x,))


def test_eigenvectors_have_no_derivative_at_a_repeated_value():
    a, t = xp.eye(2), xp.ones((2, 2))
    assert not xp.all(xp.isfinite(xp.jvp(lambda a: xp.linalg.eigh(a)[1], (a,), (t,))[1]))
    assert float(xp.jvp(lambda a: xp.sum(xp.linalg.eigvalsh(a)), (a,), (t,))[1]) == 2


def test_the_gradient_of_a_determinant_can_be_traced():
    stack = xp.asarray([[[1.0, 2.0], [2.0, 4.0]], [[1.0, 2.0], [3.0, 4.0]]])
    expected = [[[4.0, -2.0], [-2.0, 1.0]], [[4.0, -3.0], [-2.0, 1.0]]]
    assert_close(xp.jit(xp.vmap(xp.grad(xp.linalg.det)))(stack), expected, 1e-13)


# Jacobians


def _stencil(u):
    return u[1:-1] ** 2 - u[2:] * u[:-2]


def test_both_jacobians_agree(rng):
    def f(p, k, y):
        return {"u": _stencil(p[0] * p[1]), "s": (xp.sum(y * p[1]) * k, y[:0])}, k

    arguments = (xp.asarray(rng.random(5)), 2.0), 3, xp.asarray(rng.random((2, 3)))
    forward, backward = (each(f, (0, 2), True)(*arguments) for each in (xp.jacfwd, xp.jacobian))
    xp.tree.map(lambda a, b: assert_close(a, host(b), 1e-14), forward[0], backward[0])
    assert forward[1] == backward[1] == 3


@pytest.mark.portable
@pytest.mark.parametrize("jacobian", [xp.jacobian, xp.jacfwd])
def test_a_jacobian_takes_a_few_launches(jacobian, gpu):
    u = xp.asarray(np.arange(40.0), device=gpu)
    with counting(gpu) as change:
        xp.evaluate(found := jacobian(_stencil)(u))
    assert change.dispatches <= 8
    i = np.arange(38)
    expected = np.zeros((38, 40))
    expected[i, i], expected[i, i + 1], expected[i, i + 2] = -i - 2, 2 * i + 2, -i
    assert_same(found, expected)


def test_a_large_jacobian_is_made_in_chunks(monkeypatch):
    u, sizes = xp.arange(12.0), []
    expected = host(xp.jacobian(_stencil)(u))
    monkeypatch.setattr(differentiation, "_JACOBIAN_BYTES", 4000)
    batching = differentiation.Batching
    monkeypatch.setattr(
        differentiation, "Batching", lambda n, **options: sizes.append(n) or batching(n, **options)
    )
    assert_same(xp.jacobian(_stencil)(u), expected)
    assert sizes == [4, 4, 2]


def test_a_jacobian_fits_under_a_limit_on_memory():
    device = xp.Domain(memory_limit=8 << 20).gpu
    u = xp.ones(40_000, device=device)
    found = xp.jacobian(lambda s: xp.sum(xp.reshape(xp.sort(u * s), (100, -1)), axis=1))(u[0])
    assert_same(found, np.full(100, 400.0))


@pytest.mark.parametrize("jacobian", [xp.jacobian, xp.jacfwd])
def test_all_the_rows_see_the_same_draws_and_effects(jacobian):
    rng, calls = xp.random.default_rng(0), xp.zeros(1)

    def f(x):
        calls[0] += 1
        y = xp.fori_loop(0, 2, lambda _, v: v * rng.random(), x)
        return y, y

    found, y = jacobian(f, has_aux=True)(xp.ones(3))
    assert_close(found, np.diag(host(y)), 1e-15)
    assert calls.tolist() == [1]


def test_a_rule_that_reads_its_cotangent_gets_one_at_a_time():
    double = xp.custom_vjp(lambda x: 2 * x)
    double.defvjp(lambda x: (2 * x, None), lambda _, g: (xp.asarray([2 * v for v in g.tolist()]),))
    assert_same(xp.jacobian(double)(xp.ones(3)), 2 * np.eye(3))


# Rules of the user's own. Each says that sin(w * x) has three times its true slope.


def _by_vjp():
    f = xp.custom_vjp(lambda k, w, x: xp.sin(w * x), nondiff_argnums=(0,))
    f.defvjp(
        lambda k, w, x: (f(k, w, x), (w, x)),
        lambda k, r, g: (
            xp.sum(k * g * xp.cos(r[0] * r[1]) * r[1]),
            k * g * xp.cos(r[0] * r[1]) * r[0],
        ),
    )
    return f


def _by_jvp():
    f = xp.custom_jvp(lambda k, w, x: xp.sin(w * x), nondiff_argnums=(0,))
    f.defjvp(lambda k, p, t: (f(k, *p), k * xp.cos(p[0] * p[1]) * (t[0] * p[1] + p[0] * t[1])))
    return f


def _in_a_loop(f):
    return lambda w, x: xp.fori_loop(0, 1, lambda _, v: f(w, v), x)


@pytest.mark.parametrize("make", [_by_vjp, _by_jvp])
@pytest.mark.parametrize("wrap", [lambda f: f, xp.jit, _in_a_loop, xp.checkpoint])
def test_a_custom_rule_serves_every_transformation(make, wrap, rng):
    custom = make()
    f, w, x = wrap(lambda w, x: custom(3, w, x)), xp.asarray(0.7), xp.asarray(rng.random((4, 2)))
    slopes, each = 3 * np.cos(0.7 * host(x)), xp.vmap(f, (None, 0))

    def total(f):
        return lambda w, x: xp.sum(f(w, x))

    for transform in xp.grad, xp.jacfwd, lambda *a: xp.jit(xp.grad(*a)):
        for g in f, each, xp.vmap(xp.vmap(f, (None, 0)), (None, 0)), xp.jit(each):
            of_w, of_x = transform(total(g), (0, 1))(w, x)
            assert_close(of_w, np.sum(slopes * host(x)), 1e-13)
            assert_close(of_x, slopes * 0.7, 1e-13)
        assert_close(xp.vmap(transform(total(f), 1), (None, 0))(w, x), slopes * 0.7, 1e-13)
    assert_close(xp.jacobian(f, 1)(w, x[0]), np.diag(slopes[0] * 0.7), 1e-13)
    curvature = np.diag(-3 * 0.49 * np.sin(0.7 * host(x[0])))
    assert_close(xp.hessian(total(f), 1)(w, x[0]), curvature, 1e-13)
    assert_close(xp.jacfwd(xp.jacfwd(total(f), 1), 1)(w, x[0]), curvature, 1e-13)


@pytest.mark.parametrize("transform", [xp.grad, xp.jacfwd])
def test_a_rule_cannot_skip_an_array_that_it_closes_over(transform):
    def outer(a):
        f = xp.custom_jvp(lambda x: a * x)
        f.defjvp(lambda p, t: (a * p[0], a * t[0]))
        return f(a)

    with pytest.raises(TypeError, match="ordinary argument"):
        transform(outer)(2.0)
    with pytest.raises(TypeError, match="defjvp"):
        transform(xp.custom_jvp(xp.sin))(2.0)


# Nestings


def _writes(x):
    y = xp.zeros(3, device=x.device)
    y[1:] = x[:2] * x[2]
    y[xp.argmax(x)] += xp.sum(xp.sin(x))
    return y


BODIES = [
    _writes,
    lambda x: xp.linalg.solve(xp.eye(3) * 3 + x[:, None] * x, xp.cumulative_sum(x)),
    lambda x: xp.scan(lambda c, v: (xp.tanh(c + v), c * v), x[0], x)[1],
    lambda x: xp.cond(x[0] > x[1], xp.sin, lambda v: v * xp.sum(v), x),
    lambda x: xp.real(xp.fft.fft(x) ** 2) + xp.sort(x),
]
# Each turns a function of three numbers into another. It has a twin that uses no `vmap`, `jvp` or
# `jit`, and computes the same.
LAYERS = [
    (xp.jit, lambda f: f),
    (xp.checkpoint, lambda f: f),
    (lambda f: xp.grad(lambda x: xp.sum(xp.sin(f(x)))),) * 2,
    (
        lambda f: lambda x: xp.sum(xp.vmap(f, 1)(xp.stack([x, x * x], axis=1)), axis=0),
        lambda f: lambda x: f(+x) + f(x * x),
    ),
    (
        lambda f: lambda x: xp.jvp(f, (x,), (xp.cos(x),))[1],
        lambda f: lambda x: xp.vjp(lambda g: xp.vjp(f, x)[1](g)[0], x)[1](xp.cos(x))[0],
    ),
    (lambda f: lambda x: xp.fori_loop(0, 1, lambda _, v: f(v), x), lambda f: f),
]


@pytest.mark.parametrize("seed", range(60))
def test_random_nestings(seed):
    rng = np.random.default_rng(seed)
    f = plain = BODIES[seed % len(BODIES)]
    for number in rng.integers(len(LAYERS), size=3):
        f, plain = LAYERS[number][0](f), LAYERS[number][1](plain)
    x = xp.asarray(rng.random(3))
    assert_close(f(x), host(plain(x)), 1e-9, 1e-11)


# Trees


@dataclasses.dataclass
class State:
    position: object
    rest: object = None
    label: str = dataclasses.field(default="a", metadata={"static": True})


def test_map_and_leaves():
    tree = State(1, {"b": [2, None], "a": (3,)})
    assert xp.tree.leaves(tree) == [1, 3, 2]
    assert xp.tree.map(pow, tree, tree) == State(1, {"b": [4, None], "a": (27,)})
    with pytest.raises(TypeError, match="static fields"):
        xp.tree.map(pow, tree, dataclasses.replace(tree, label="b"))


def test_ravel_keeps_shapes_and_dtypes():
    tree = {"z": State(xp.ones((2, 1), dtype=xp.float32), 3), "a": xp.asarray([1j])}
    vector, unravel = xp.tree.ravel(tree)
    assert_same(vector, [1j, 1, 1, 3])
    doubled = unravel(2 * vector)
    assert list(doubled) == ["z", "a"]
    assert_same(doubled["z"].position, np.full((2, 1), 2, "float32"))
    assert_same(doubled["z"].rest, 6)
    with pytest.raises(ValueError, match=r"shape \(4,\)"):
        unravel(vector[1:])


def test_the_transformations_take_dataclasses():
    @xp.jit
    def advance(state):
        state.position = state.position * (2 if state.label == "a" else 3)

    states = State(xp.ones(2)), State(xp.ones(2), label="b")
    for state in states * 2:
        advance(state)
    assert [x.position.tolist() for x in states] == [[4, 4], [9, 9]]
    slope = xp.grad(lambda s: s.position * s.rest)(State(2.0, 5.0))
    assert (float(slope.position), float(slope.rest)) == (5, 2)
    assert float(xp.fori_loop(0, 3, lambda i, s: State(s.position + i), State(0.0)).position) == 3

"""NumPy's arrays beside ours: inside `allow_implicit_transfers()`, and outside it."""

import importlib
import operator

import numpy as np
import pytest
import scipy.optimize
import scipy.special
from support import assert_close, assert_same, counting, host

import array_api_gpu as xp
import array_api_gpu.numpy as onp
from array_api_gpu.scipy import ndimage, sparse  # noqa: F401  (the statements use it)

VALUES = np.array([1.0, 2.0, 3.0, 4.0])
PLACES, MASK = np.array([2, 0]), np.array([True, False, True, False])


@pytest.fixture
def x(gpu):
    with xp.default_device(gpu):
        yield xp.asarray(VALUES)


@pytest.fixture
def allowed():
    with xp.allow_implicit_transfers():
        yield


def test_an_upload_joins_the_other_operand_and_is_counted_once(gpu, allowed):
    x, a = xp.ones(1000, device=gpu), np.ones(1000)
    for f in (operator.add, operator.matmul, divmod, xp.isclose, xp.clip, onp.convolve, np.hypot):
        for operands in (x, a), (a, x):
            with xp.default_device("cpu"), counting(gpu) as counts:
                results = xp.tree.leaves(f(*operands))
            assert {y.device for y in results} == {gpu}
            assert (counts.uploaded_bytes, counts.downloaded_bytes) == (a.nbytes, 0), f


@pytest.mark.parametrize("name", ["add", "sub", "truediv", "pow", "mod", "lt", "eq", "matmul"])
def test_operators_in_both_orders(name, x, allowed):
    f, a = getattr(operator, name), VALUES[::-1]
    for got, expected in (f(x, a), f(VALUES, a)), (f(a, x), f(a, VALUES)):
        assert type(got) is xp.Array
        assert_close(got, expected, 1e-12)


def test_masked_arrays_and_dates_keep_their_meaning(x, allowed):
    masked = np.ma.array(VALUES, mask=MASK)
    for result in x + masked, masked + x, np.add(x, masked):
        assert result.tolist() == [None, 4.0, None, 8.0]
    days, steps = np.array(["2020-01-01"] * 2, "datetime64[D]"), xp.asarray([1, 2])
    for result in days + steps, steps + days, days[0] + steps:
        assert result.astype(str).tolist() == ["2020-01-02", "2020-01-03"]


def test_a_ufunc_that_we_lack_runs_on_a_download(x, allowed):
    with counting(x.device) as counts:
        np.testing.assert_array_equal(scipy.special.airy(x), scipy.special.airy(VALUES))
    assert counts.downloaded_bytes == VALUES.nbytes
    assert scipy.special.struve(0, x, out=x) is x
    assert_same(x, scipy.special.struve(0, VALUES))


WRITES = [
    "a += x",
    "a[...] = x",
    "a[1:3] = x[:2]",
    "np.add(x, x, out=a)",
    "np.add(x, a, a, where=MASK)",
    "np.modf(x, out=(a, None))",
    "np.cumsum(x, out=a)",
    "x.cumsum(out=a)",
    "np.take(x, [3, 2, 1, 0], out=a)",
    "np.copyto(a, x)",
    "np.copyto(dst=a[::2], src=x[:2])",
    "np.copyto(a[1:], a[:-1])",
    "np.put(a, PLACES, x[:2])",
    "np.put_along_axis(a, PLACES, x[:2], 0)",
    "np.place(a, MASK, x)",
    "np.putmask(a, MASK, x)",
    "np.fill_diagonal(a.reshape(2, 2), x[:2])",
    "np.add.at(a, PLACES, x[:2])",
    "a[0] = np.nan; np.nan_to_num(a, copy=False)",
    "np.copyto(x, a)",
    "np.putmask(x, MASK, a)",
    "np.add(a, a, out=x)",
    "x += a",
    "x[...] = a",
]


@pytest.mark.parametrize("module", [onp, np], ids=["ours", "numpy"])
@pytest.mark.parametrize("statement", WRITES)
def test_no_write_is_lost(statement, module, x, allowed):
    expected = {"np": np, "a": -VALUES, "x": VALUES.copy()}
    found = {"np": module, "a": (a := -VALUES), "x": x}
    for scope in expected, found:
        exec(statement, globals() | scope, scope)
    assert found["a"] is a and found["x"] is x
    np.testing.assert_array_equal([a, host(x)], [expected["a"], expected["x"]])


def test_filters_and_shuffles_write_to_a_numpy_array(x, allowed):
    a = np.zeros(4)
    assert ndimage.maximum_filter1d(x, 3, output=a) is a
    assert a.tolist() == [2, 3, 4, 4]
    a, y = VALUES.copy(), x.copy()
    for target in a, y:
        xp.random.default_rng(1).shuffle(target)
    assert a.tolist() == y.tolist() != VALUES.tolist()
    assert xp.random.default_rng(1).permuted(-x, out=a) is a
    assert sorted(-a) == VALUES.tolist()


def double(a):
    a *= 2
    return a


@pytest.mark.parametrize("wrap", [xp.jit, xp.vmap, lambda f: xp.jit(xp.vmap(f))])
def test_a_transformed_function_writes_to_its_numpy_argument(wrap, device, allowed):
    a, f = np.ones((2, 2)), wrap(double)
    with xp.default_device(device):
        for expected in 2, 4:
            assert np.all(np.asarray(f(a)) == expected) and np.all(a == expected)


def test_a_nested_function_writes_at_every_call(x, allowed):
    a, inner = VALUES.copy(), xp.jit(double)
    outer = xp.jit(lambda y: y + inner(a))
    for factor in 2, 4:
        assert_same(outer(x), (1 + factor) * VALUES)
        np.testing.assert_array_equal(a, factor * VALUES)


def test_a_numpy_argument_that_is_only_read_is_not_downloaded(x, allowed):
    with counting(x.device) as counts:
        y = xp.jit(operator.add)(x, VALUES), xp.jit(lambda: xp.jit(operator.add)(x, VALUES))()
    assert counts.downloaded_bytes == 0
    assert_same(xp.stack(y), np.stack([2 * VALUES] * 2))


def test_writes_that_cannot_arrive_raise(x, allowed):
    a = VALUES.copy()

    def store(i, carry):
        a[:] = carry
        return carry

    def add(i, carry):
        np.add(a, carry, out=a)
        return carry

    for write in (
        lambda: xp.fori_loop(0, 3, store, x),
        lambda: xp.fori_loop(0, 3, add, x),
        lambda: xp.fori_loop(0, 3, lambda i, y: onp.copyto(a, y) or y, x),
        lambda: xp.jit(lambda y: onp.put(a, [0], y[0]))(-x),
    ):
        with pytest.raises(TypeError):
            write()
    for view in xp.reshape(a, (2, 2)), onp.flip(a), xp.jit(lambda y: y[1:])(a):
        for write in (
            double,
            xp.jit(double),
            lambda y: xp.vmap(double)(y[None]),
            lambda y: y.fill(0),
            lambda y: onp.negative(y, out=y),
        ):
            with pytest.raises(ValueError, match="read-only"):
                write(view)
    with pytest.raises(ValueError, match="overlap"):
        xp.jit(lambda p, q: (double(p), double(q)))(a[:3], a[1:])
    np.testing.assert_array_equal(a, VALUES)


def test_derivatives_and_loops(x, allowed):
    def f(p):
        return xp.sum(p * x)

    assert_same(xp.grad(f)(VALUES), VALUES)
    assert [float(y) for y in xp.jvp(f, (VALUES,), (np.ones(4),))] == [30, 10]
    assert_same(xp.vjp(lambda p: p * x, VALUES)[1](np.ones(4))[0], VALUES)
    assert_same(xp.fori_loop(0, 2, lambda i, y: y + VALUES, VALUES), 3 * VALUES)
    assert_same(xp.while_loop(lambda y: y[0] < 3, lambda y: y + VALUES, VALUES), 3 * VALUES)
    assert_same(xp.scan(lambda c, y: (c + y, c), 0.0, VALUES)[1], np.array([0.0, 1, 3, 6]))
    assert_same(xp.cond(x[0] > 0, lambda y: y + x, lambda y: y, VALUES), 2 * VALUES)


def test_loops_and_derivatives_treat_a_numpy_argument_as_one_of_ours(x, allowed):
    a = VALUES.copy()
    for given in x, a:
        assert_same(xp.fori_loop(0, 2, lambda i, y: double(y), given), 4 * VALUES)
        assert_same(xp.grad(lambda y: double(y).sum())(given), np.full(4, 2.0))
    assert_same(x, a)


@pytest.mark.parametrize("method", ["BFGS", "L-BFGS-B"])
def test_minimize(method, x, allowed):
    misfit = xp.value_and_grad(lambda p: xp.sum((p - x) ** 2))
    found = scipy.optimize.minimize(misfit, np.zeros(4), jac=True, method=method)
    assert found.success
    np.testing.assert_allclose(np.asarray(found.x), VALUES, 1e-6)


def test_curve_fit(x, allowed):
    found, _ = scipy.optimize.curve_fit(lambda t, a, b: a * xp.square(t) + b, x, 3 * x**2 + 1)
    np.testing.assert_allclose(found, [3, 1], 1e-6)


def test_streamplot(x, allowed):
    from matplotlib.figure import Figure

    def lines(t, module):
        u, v = module.meshgrid(t, t)
        plot = Figure().subplots().streamplot(u, v, v, u, density=0.1)
        return np.concatenate(plot.lines.get_segments())

    np.testing.assert_allclose(lines(x, onp), lines(VALUES, np))


# Outside the block

DATA = """
x + a; a + x; a += x; x[...] = a; np.add(x, a); np.concatenate([x, a]); np.copyto(a, x); xp.sin(a)
xp.where(x > 0, x, a); xp.stack(a); xp.astype(a, int); xp.linalg.pinv(x[None], rtol=a); x.dot(a)
onp.sum(a); onp.add(x, x, out=a); onp.put(a, 0, 1); onp.put(x, PLACES, a); onp.add.at(a, 0, 1)
onp.insert(x, 0, a); onp.take(a, PLACES); onp.where(MASK, x, 0); xp.tree.ravel([a]); xp.jit(abs)(a)
xp.vmap(abs)(a); xp.grad(xp.sum)(a); xp.fori_loop(0, 1, max, a); xp.random.default_rng().shuffle(a)
ndimage.sobel(a); ndimage.sobel(x, output=a); sparse.eye_array(4) @ a
sparse.linalg.cg(sparse.eye_array(4), a)
"""


def statements(block):
    return [x.strip() for line in block.strip().splitlines() for x in line.split(";")]


@pytest.mark.parametrize("statement", statements(DATA))
def test_numpy_arrays_of_data_are_refused_with_the_remedies(statement, x):
    remedies = r"got numpy\.ndarray; convert it with onp\.asarray\(a\).*allow_implicit_transfers"
    with pytest.raises(TypeError, match=remedies):
        exec(statement, globals() | {"x": x, "a": VALUES.copy()})


def test_nothing_is_downloaded_either(x):
    for call in scipy.special.airy, np.asarray, lambda x: np.ma.array(VALUES) + x:
        with pytest.raises(TypeError, match=r"onp\.asnumpy\(x\).*allow_implicit_transfers"):
            call(x)


@pytest.mark.parametrize(
    ("scope", "upload", "download"),
    [({"gp": xp}, "gp.asarray", 'x.to_device("cpu")'), ({"n": onp}, "n.asarray", "n.asnumpy(x)")],
)
def test_the_remedy_is_spelled_for_the_namespace_in_use(scope, upload, download, x):
    for expression, remedy in ("x + a", upload), ("x.__array__()", download):
        with pytest.raises(TypeError) as caught:
            eval(expression, scope | {"x": x, "a": VALUES})
        assert f" {remedy}" in str(caught.value)


WHICH = """
x[i]; x[k]; x.take(i); x.repeat(n); x.compress(k); x.put(i, 9); x.reshape(shape); x.argpartition(i)
x.searchsorted(2.5, sorter=n); np.take(x, i); np.take(x, i, mode="wrap"); np.take_along_axis(x, i, 0)
np.put(x, i, 9); np.put_along_axis(x, i, 9, 0); np.putmask(x, k, 9); np.place(x, k, 9); np.delete(x, i)
np.delete(x, k); np.insert(x, i, 9); np.compress(k, x); np.extract(k, x); np.choose(n % 2, [x, -x])
np.repeat(x, n); np.tile(x, shape); np.roll(x, i); np.pad(x, i); np.split(x, i); np.reshape(x, shape)
np.broadcast_to(x[0], shape); np.resize(x, shape); np.quantile(x, q); np.nanpercentile(x, q)
np.gradient(x, n); np.add.at(x, i, 1); np.add.reduceat(x, i); np.searchsorted(x, x, sorter=n)
np.transpose(x[None], axes); np.partition(x, i); np.ravel_multi_index((x.astype(int), n), (5, 4))
x.reshape(2, 2)[np.ix_(axes, axes)]; np.unravel_index(i, shape); np.moveaxis(x[None], axes, [0, 1])
"""  # noqa: E501
PICKS = {"i": PLACES, "k": MASK, "n": np.arange(4), "shape": np.array([2, 2])}
PICKS |= {"q": np.array([0.25, 0.5]), "axes": np.array([1, 0])}


@pytest.fixture(scope="module")
def side():
    """A device that refuses NumPy's arrays as a GPU does, and compiles no kernel."""
    return xp.Domain(shared=True).cpu


@pytest.mark.parametrize("expression", statements(WHICH))
def test_what_says_which_or_where_may_be_host_data(expression, side):
    def run(module, x, picks):
        result = eval(expression, picks | {"np": module, "x": x})
        return [y.tolist() for y in xp.tree.leaves([result, x]) if y is not None]

    expected = run(np, VALUES.copy(), PICKS)
    with xp.default_device(side):
        for module in onp, np:
            assert run(module, xp.asarray(VALUES.copy()), PICKS) == expected
        if "%" not in expression:
            lists = {name: value.tolist() for name, value in PICKS.items()}
            assert run(onp, xp.asarray(VALUES.copy()), lists) == expected


def test_the_main_namespace_takes_host_indices(x):
    for places in PLACES, PLACES.tolist():
        assert xp.take(x, places).tolist() == xp.take_along_axis(x, places).tolist() == [3, 1]
        xp.put_along_axis(y := x.copy(), places, 0)
        assert y.tolist() == [0, 2, 0, 4]


@pytest.mark.parametrize(
    ("module", "name", "remedy"),
    [
        ("", "arctan2", "standard's atan2, or `import array_api_gpu.numpy as np`"),
        (".numpy", "ma", r"asnumpy\(x\).*python -m array_api_gpu run"),
        *[
            (f".scipy{module}", name, "If SciPy has it.*python -m array_api_gpu run")
            for module, name in [
                ("", "odr"),
                (".linalg", "schur"),
                (".ndimage", "watershed_ift"),
                (".special", "airy"),
                (".sparse", "lil_array"),
                (".sparse.linalg", "splu"),
            ]
        ],
    ],
)
def test_a_missing_name_comes_with_a_remedy(module, name, remedy):
    with pytest.raises(AttributeError, match=remedy):
        getattr(importlib.import_module(f"array_api_gpu{module}"), name)

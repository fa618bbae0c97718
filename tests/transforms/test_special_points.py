"""First and second derivatives at zeros, ties, knots and tails, where shortcuts and guards act.

The sweeps find the functions by themselves, and judge each wherever differences show it to be
smooth. They run on "cpu", or on GRADIENT_TEST_DEVICE.
"""

import itertools
import math
import os

import numpy as np
import pytest

import array_api_gpu as xp
import array_api_gpu.numpy as onp
from array_api_gpu.scipy import linalg, ndimage

SWEPT = os.environ.get("GRADIENT_TEST_DEVICE", "cpu")
NAMES = {"xp": xp, "np": onp, "linalg": linalg, "ndimage": ndimage, "inf": math.inf}
NAMES |= {"nan": math.nan, "special": xp.special}
STEP = 1e-4
LINES = np.cos(np.outer([1.1, 2.7, 4.9], np.arange(1, 17)) ** 2)

pytestmark = pytest.mark.filterwarnings("ignore")


def total(result):
    """A real projection of a result. It is curved, and jumps if the shape or the dtype changes."""
    if isinstance(result, (tuple, list)):
        return sum((n + 1) * total(part) for n, part in enumerate(result))
    flat = xp.reshape(result, (-1,))
    flat = flat.real + 0.7 * flat.imag + 1 if flat.dtype.kind == "c" else flat
    weights = xp.asarray(np.cos(np.arange(flat.size)), device=flat.device)
    return xp.sum(weights * flat * (flat + 9)) / 9 + flat.size


def value(f, x):
    with xp.default_device("cpu"):
        return float(f(xp.asarray(x)))


def one_sided(f, x, line):
    """The first and second derivative along a line, each None unless both sides agree on it."""
    at = {k: value(f, x + k * STEP * line) for k in range(-3, 4)}
    sides = [
        (
            side * (-3 * at[0] + 4 * at[side] - at[2 * side]) / (2 * STEP),
            (2 * at[0] - 5 * at[side] + 4 * at[2 * side] - at[3 * side]) / STEP**2,
        )
        for side in (1, -1)
    ]
    return [a if close(a, b, 1e-4) else None for a, b in zip(*sides)]


def close(a, b, tolerance):
    return math.isfinite(a + b) and abs(a - b) < tolerance * (1 + abs(b))


def smoothness(f, x):
    """How many derivatives, up to 2, `f` has at `x`. A gradient is linear in the direction."""
    a, b, c = LINES[:, : x.size].reshape(3, *x.shape)
    firsts, seconds = zip(*(one_sided(f, x, line) for line in (a, b, a + b, c)))
    if None in firsts or not close(firsts[0] + firsts[1], firsts[2], 1e-4):
        return 0
    return 1 if None in seconds else 2


def faults(f, x, device=SWEPT, smooth=False):
    """What is wrong with the derivatives of `f` at `x`. Unless `smooth`, it need not have any."""
    x = np.asarray(x, float)
    line = LINES[0, : x.size].reshape(x.shape)
    down, middle, up = (value(f, x + k * STEP * line) for k in (-1, 0, 1))
    if not smooth and not math.isfinite(down + middle + up):
        return []
    with xp.default_device(device):
        slope, gradient = xp.value_and_grad(lambda y: xp.sum(xp.grad(f)(y) * xp.asarray(line)))(
            xp.asarray(x)
        )
    found = float(slope), np.sum(gradient.get() * line)
    wanted = (up - down) / (2 * STEP), (up - 2 * middle + down) / STEP**2
    wrong = [n for n in (0, 1) if not close(found[n], wanted[n], 1e-3)]
    if wrong:
        orders = max(smoothness(f, x), smooth)
        wrong = [n for n in wrong if n < orders]
    return [f"derivative {n + 1} at {x.tolist()} is {found[n]}, not {wanted[n]}" for n in wrong]


def public(*modules):
    """Each function once, by its first name."""
    found = {}
    for source in modules:
        module = eval(source, NAMES)
        for name in dir(module):
            function = getattr(module, name)
            if name[0] != "_" and callable(function) and not isinstance(function, type):
                found.setdefault(function, f"{source}.{name}")
    return [name for name in found.values() if name.rpartition(".")[2] not in UNSWEPT]


UNSWEPT = {
    "allow_implicit_transfers", "default_device", "empty", "empty_like", "errstate", "fromfile",
    "genfromtxt", "load", "loadtxt", "printoptions", "save", "savetxt", "savez", "savez_compressed",
    "set_default_device", "set_printoptions", "seterr", "stop_gradient",
}  # fmt: skip
SCALARS = [0.0, 1.0, -1.0, 0.5, 2.0, -30.0, 30.0]
PAIRS = [*itertools.product([0.0, 1.0, -2.0, 2.0], repeat=2), (0.0, 0.5), (30.0, -30.0)]
VECTORS = [[0, 0, 0], [1, 1, 1], [0, 2, -1], [2, -1, 0], [0, 1, 2]]
MATRICES = [np.zeros((2, 2)), np.eye(2), np.ones((2, 2)), np.diag([2, 1]), [[0, 2], [1, 0]]]
# The docs give NaN for second derivatives of repeated eigenvalues.
UNDEFINED = {("np.poly", str(a)) for a in (np.eye(2), np.zeros((2, 2)))}
OTHER = [0.0, 1.0, 3.0]
# Ways to call a function, and the points for each.
CALLS = [
    (lambda f, x: f(x), SCALARS),
    (lambda f, x: f(x[0] + 1j * x[1]), PAIRS[:4]),
    (lambda f, x: f(x[0], x[1]), PAIRS),
    (lambda f, x: f(xp.asarray(2.0), x), SCALARS[:4]),
    (lambda f, x: f(x, xp.asarray(2.0)), SCALARS[:4]),
    (lambda f, x: f(x), VECTORS + MATRICES),
    (lambda f, x: f(x, xp.asarray(OTHER)), VECTORS),
    (lambda f, x: f(xp.asarray(OTHER), x), VECTORS),
    (lambda f, x: f(x, x.T + 1), MATRICES),
]


def is_floating(result):
    if isinstance(result, (tuple, list)):
        return bool(result) and all(type(part) is xp.Array for part in result)
    return type(result) is xp.Array and result.dtype.kind in "fc"


MODULES = "xp xp.special xp.nn xp.linalg xp.fft np np.linalg np.emath linalg ndimage"


@pytest.mark.parametrize("name", public(*MODULES.split()))
def test_every_function(name):
    function, found = eval(name, NAMES), []
    # The second argument of `pinv` is a tolerance, with which it differentiates singular vectors.
    for call, points in CALLS[:-1] if name.endswith("pinv") else CALLS:
        for point in points:
            try:
                with xp.default_device("cpu"):
                    if not is_floating(call(function, xp.asarray(point, dtype=xp.float64))):
                        break
                if (name, str(point)) not in UNDEFINED:
                    found += faults(lambda x: total(call(function, x)), point)  # noqa: B023
            except Exception:  # the function does not take these, or refuses the derivative
                continue
    assert not found


def function_of(source):
    return lambda x: total(eval(source, {**NAMES, "x": x, "at": xp.asarray}))


SHORTCUTS = [
    ("np.interp(x, [0, 1, 2, 3], [0, 5, 10, 15])", [1, 2]),
    ("np.interp(at([1.0, 2]), x, [0, 5, 10, 15])", [0, 1, 2, 3]),
    ("np.interp(at([0.0, 1, 3]), [0, 1, 3], x)", [2, 2, 0]),
    ("np.interp(x, [0, 1, 2, 3], [0, 1, 2, 3], period=4)", [1, 6]),
    ("np.interp(at([0.0]), [0, 1], np.r_[x, inf])", [2]),
    ("np.percentile(np.arange(11.0), x)", [50, 10]),
    ("np.nanquantile(at([0, nan, 1, 2, 3, 4]), x, method='hazen')", [0.5, 0.3]),
    ("np.quantile(x, [0, 0.5, 1])", [3, 1, 2]),
    ("np.quantile(np.r_[x, inf], 0.5)", [1, 2]),
    ("np.gradient(np.arange(5.0) ** 2, x, edge_order=2)", [0, 1, 2, 3, 4]),
    ("np.logaddexp2.reduce(x), np.logaddexp2.accumulate(x)", [0, 0, 0, 0]),
    ("np.logaddexp2(x, -inf), np.logaddexp(x, -inf)", [0]),
    ("np.corrcoef(x, np.arange(3.0) / 7)", [0, 0.3, 0.6]),
    ("np.polyval(np.polymul(x, [1.0, 2]), 3.0)", [0, 4]),
    ("np.polyval(np.polyadd(np.polyder(np.polymul(x, x)), [1, 2]), 0.5)", [0, 0, 4]),
    ("np.polyval(np.polydiv(x, [1.0, -1, 0])[1], 2.0)", [1, 0, -1, 0]),
    ("np.poly1d(x)(2.0), np.poly1d(x)[2], np.poly1d(x).integ()(2.0)", [0, 0, 0]),
    ("(-np.poly1d(x) ** 2 / 3 - 2 * np.poly1d(x))(np.poly1d(x))(0.5)", [0, 1, 2]),
    ("[part(2.0) for part in np.poly1d(x) / np.poly1d([1.0, 3])]", [0, 1, 2]),
    ("np.sort(np.roots(x))", [1, -3, 2, 0]),
    ("special.logsumexp(x[:2], b=x[2:])", [3, 0, 0, 1]),
    ("special.logsumexp(x[:2], b=x[2:], return_sign=True)", [1, 1, 0, -1]),
    ("special.logsumexp(x + at([inf, 0, 1e4]), b=at([0.0, 1, 0]))", [0, 0, 0]),
    ("np.exp(special.logsumexp(x + at([[-inf, 0], [-inf, -inf]]), axis=0))", [[1, 1], [1, 1]]),
    ("np.exp(special.logsumexp(x + at([[-inf], [0]]), axis=1, b=x))", [1, 1]),
    ("np.exp(special.logsumexp(x, axis=1, b=at([[0.0], [1]])))", [[1, 1], [1, 1]]),
    ("xp.nn.softmax(x + at([-inf, 0, 0])), xp.nn.log_softmax(x + at([-inf, 0, 0]))[1:]", [0, 0, 0]),
    ("(x[0] + 1j * x[1]) ** at([0, 1, 2, 5])", [0, 0]),
    ("x ** at([0.0, 1, 2, 3]), x ** 0, x ** 1, x ** 4", [0]),
    ("np.nanvar(x + at([0, nan, 0])), np.nanstd(x + at([0, nan, 0]))", [0, 1, 2]),
    ("np.linalg.lstsq(at([[1.0], [2], [3]]), x)[:2]", [1, 2, 3]),
    ("np.linalg.pinv(x), np.linalg.lstsq(x, x.T, 1e-15)[0]", [[1, 0], [0, 1]]),
    ("np.polyfit(x, x * x, 1)", [-1, 0, 1]),
    ("np.histogram(x, 'fd', (0, 4))[0] * x[0]", [0.3, 1.2, 3.4]),
    ("1e4 * special.i0e(x), 1e4 * special.i1e(x)", [-41, 39, 40, 41]),
    ("[f(xp.astype(x, 'complex128')) for f in (xp.asin, xp.acos, xp.acosh, xp.atanh)]", [-3, 3]),
    ("[f(-xp.astype(x, 'complex128')) for f in (xp.asin, xp.acos, xp.acosh, xp.sqrt)]", [-3, 3]),
    ("xp.asinh(x * 1j), xp.atan(x * 1j), (x + 0j) ** 0.3, (x + 0j) ** 1.5", [-3, 3]),
    ("np.linalg.norm(x, 3), np.linalg.norm(x, 4)", [0, 1]),
    ("xp.linalg.det(x)", [[1, 0, 0], [0, 0, 1], [0, 0, 0]]),
    ("xp.linalg.det(x + 1j * x.T[::-1] * x[0, 0])", [[1, 2, 0], [3, 0, 0], [0, 0, 0]]),
    ("xp.linalg.det(x * (1 + 2j))", [[1, 2, 0], [2, 4, 0], [1, 1, 0]]),
    ("xp.linalg.eigvalsh(x)[-1]", [[1, 0, 0], [0, 1, 0], [0, 0, 3]]),
    ("np.nanstd(x + at([[0, nan], [0, 0]]), axis=1)", [[1, 2], [3, 5]]),
    ("ndimage.map_coordinates(np.arange(5.0), x[None], order=1)", [1, 2]),
    ("ndimage.map_coordinates(np.arange(5.0) ** 3, x[None], order=3)", [1, 2]),
    ("ndimage.correlate1d(np.arange(5.0) ** 2, x)", [0, 1, 0]),
    ("ndimage.convolve(np.arange(5.0) ** 2, x)", [1, 0, 1]),
    ("ndimage.gaussian_gradient_magnitude(x, 1.0)", [0, 0, 1]),
]
# An element that is left out has no derivative, whatever was computed for it.
LEFT_OUT = [
    ("np.where(x > 0.1, np.sqrt(x) * np.log(x), x)", [-1, 0, 4]),
    ("np.where(x > 0.1, 1 / x, 0) + np.where(x < 1, 0, x ** 0.3)", [-1, 0, 4]),
    ("np.where(x[:, :1] > 0.1, x / np.linalg.norm(x, axis=1, keepdims=True), 0)", [[0, 0], [3, 4]]),
    ("np.where(x[0] > 0.1, np.prod(np.log(x), axis=0), 0)", [[0, 2], [0, 3]]),
    ("x / np.maximum(np.linalg.norm(x), 0.1)", [0, 0]),
    ("np.clip(np.log(x * x), -5, 5), np.minimum(1 / x**2, 9), np.max(np.log(x * x))", [0, 2]),
    ("xp.checkpoint(lambda y: np.where(y > 0, y, 0))(np.sqrt(x))", [-1, 4]),
    ("np.log(x)[x > 0.1]", [-1, 0, 4]),
    ("np.nansum(np.sqrt(x)), np.nanmean(np.log(x)), np.nanmax(np.sqrt(x))", [-1, 1, 4]),
    ("np.nan_to_num(np.sqrt(x)), np.sum(np.log(x), where=x > 0)", [-1, 1, 4]),
    ("np.select([x > 0.1, x < -0.1], [np.sqrt(x), np.log(-x)])", [-1, 0, 4]),
    ("np.divide.outer(at([1.0, 2]), x, where=x > 0.1, out=np.zeros((2, 2)))", [0, 2]),
    ("np.log(x, where=x > 0.1, out=np.zeros((2, 3), 'float64'))", [-1, 0, 4]),
    ("np.divide.reduce(x, where=x > 0.1, initial=1.0)", [0, 2]),
]


@pytest.mark.parametrize(("source", "point"), SHORTCUTS + LEFT_OUT)
def test_shortcuts_and_guards(source, point):
    assert not faults(function_of(source), point, smooth=True)


UFUNCS = {f.__name__: f for f in vars(onp).values() if isinstance(f, onp.ufunc)}


@pytest.mark.parametrize(
    "name",
    [name for name, f in UFUNCS.items() if not f.signature and "d" * f.nin + "->d" in f.types],
)
def test_elements_that_a_ufunc_skips(name):
    ufunc, taken = UFUNCS[name], [True] + [False] * 5

    def f(x):
        out = xp.zeros(6, device=x.device)
        return total(ufunc(*[x, x * 2][: ufunc.nin], out=out, where=taken))

    x = xp.asarray([0.5, 0, -1, math.inf, -math.inf, math.nan], device=SWEPT)
    assert xp.grad(f)(x)[1:].tolist() == [0] * 5
    assert xp.grad(lambda x: xp.sum(xp.grad(f)(x)))(x)[1:].tolist() == [0] * 5


def test_a_slope_that_only_happens_to_be_zero_hides_no_infinity():
    """The true derivative is 1, which the chain rule cannot find. Zero would be silently wrong."""
    for f in lambda x: xp.sqrt(x) ** 2, lambda x: xp.where(x < 1, xp.sqrt(x) ** 2, x):
        assert xp.isnan(xp.grad(f)(xp.asarray(0.0, device="cpu")))


@pytest.mark.parametrize("values", [xp.linalg.eigvalsh, xp.linalg.svdvals, xp.linalg.eigvals])
def test_second_derivatives_of_repeated_values_are_not_silently_wrong(values):
    hessian = xp.hessian(lambda a: xp.sum((values(a).real - 1) ** 2))(xp.eye(2, device="cpu"))
    assert xp.any(xp.isnan(hessian))


def logistic(x):
    return 1 / (1 + np.exp(-x))


def bell(x):
    return logistic(x) * logistic(-x)


FAR = [-40, -25, -11, 11, 25, 40]
NEAR = [-1e-3, 1e-6, 1.9644143e-4]
# A function, some points, and its first two derivatives in forms that do not cancel there.
TAILS = {
    "tanh": (xp.tanh, FAR, lambda x: 4 * bell(2 * x), lambda x: -8 * bell(2 * x) * np.tanh(x)),
    "expit": (xp.special.expit, FAR, bell, lambda x: -bell(x) * np.tanh(x / 2)),
    "sigmoid": (xp.nn.sigmoid, FAR, bell, lambda x: -bell(x) * np.tanh(x / 2)),
    "softplus": (xp.nn.softplus, FAR, logistic, bell),
    "logaddexp": (lambda x: xp.logaddexp(x, 0.0), FAR, logistic, bell),
    "logaddexp2": (
        lambda x: onp.logaddexp2(x, 0.0),
        FAR,
        lambda x: logistic(x * np.log(2)),
        lambda x: bell(x * np.log(2)) * np.log(2),
    ),
    "silu": (
        xp.nn.silu,
        FAR,
        lambda x: logistic(x) + x * bell(x),
        lambda x: bell(x) * (2 - x * np.tanh(x / 2)),
    ),
    "tan": (
        lambda x: xp.tan(x * 1j).imag,
        FAR,
        lambda x: 4 * bell(2 * x),
        lambda x: -8 * bell(2 * x) * np.tanh(x),
    ),
    "softmax": (
        lambda x: xp.nn.softmax(xp.stack([x, 0 * x], axis=-1))[:, 0],
        FAR,
        bell,
        lambda x: -bell(x) * np.tanh(x / 2),
    ),
    "log_softmax": (
        lambda x: xp.nn.log_softmax(xp.stack([x, 0 * x], axis=-1))[:, 0],
        FAR,
        lambda x: logistic(-x),
        lambda x: -bell(x),
    ),
    "logsumexp": (
        lambda x: xp.special.logsumexp(xp.stack([x, 0 * x]), axis=0),
        FAR,
        logistic,
        bell,
    ),
    "i0e": (
        xp.special.i0e,
        [1e6, 1e13],
        lambda x: -0.5 * x**-1.5 / np.sqrt(2 * np.pi),
        lambda x: 0.75 * x**-2.5 / np.sqrt(2 * np.pi),
    ),
    "i1e": (
        xp.special.i1e,
        [-1e6, -1e13],
        lambda x: -0.5 * (-x) ** -1.5 / np.sqrt(2 * np.pi),
        lambda x: -0.75 * (-x) ** -2.5 / np.sqrt(2 * np.pi),
    ),
    "sinc": (onp.sinc, NEAR, lambda x: -(np.pi**2) / 3 * x, lambda x: -(np.pi**2) / 3 + 0 * x),
    "i1": (xp.special.i1, NEAR, lambda x: 0.5 + 0 * x, lambda x: 3 / 8 * x),
    "j1": (xp.special.j1, NEAR, lambda x: 0.5 + 0 * x, lambda x: -3 / 8 * x),
}


def check_tails(name, dtype, device):
    f, points, *expected = TAILS[name]
    x = xp.asarray(points, dtype=dtype, device=device)
    for formula in expected:
        f = xp.grad(lambda x, f=f: xp.sum(f(x)))
        np.testing.assert_allclose(f(x).get(), formula(np.array(points, float)), rtol=1e-4)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", TAILS)
def test_tails_keep_their_digits(name, dtype):
    check_tails(name, dtype, SWEPT)


@pytest.mark.parametrize("name", ["sigmoid", "silu", "gelu", "softplus", "relu"])
def test_activations_at_infinity(name):
    x = xp.asarray([-math.inf, -1e300, 1e300, math.inf], device=SWEPT)
    slopes = xp.grad(lambda x: xp.sum(getattr(xp.nn, name)(x)))(x)
    assert slopes.tolist() == [0, 0] + [name != "sigmoid"] * 2


def test_the_ends_of_a_line_have_its_slope():
    ends = xp.asarray([0.0, 1.0], device=SWEPT)
    for f in lambda x: onp.interp(x, [0, 1], [0, 4]), lambda x: onp.quantile([0, 2, 4], x):
        assert xp.grad(lambda x: xp.sum(f(x)))(ends).tolist() == [4, 4]  # noqa: B023
    assert xp.grad(lambda x: xp.sum(onp.clip(x, 0, 1)))(ends).tolist() == [1, 1]


def test_leading_zeros_are_dropped_under_a_gradient_too():
    def f(p):
        assert onp.polymul(p, [1, 2]).shape == (2,) and str(onp.poly1d(p)).strip() == "4"
        return onp.poly1d(p)(3.0)

    assert xp.grad(f)(xp.asarray([0.0, 4], device="cpu")).tolist() == [3, 1]


def test_on_a_gpu(gpu):
    check_tails("tanh", "float32", gpu)
    assert not faults(function_of(LEFT_OUT[2][0]), LEFT_OUT[2][1], gpu, smooth=True)

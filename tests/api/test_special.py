"""The special functions agree with SciPy, and with mpmath where SciPy is less accurate."""

import itertools

import mpmath
import numpy as np
import pytest
import scipy.special
from support import FLOATS, assert_close, assert_same, counting, host, on_hardware

import array_api_gpu as xp

COUNT = 20_000 if on_hardware() else 1500
TOLERANCE = {"float32": 1e-5, "float64": 1e-12}
EDGES = [-np.inf, -2, -1, -0.5, -0.0, 0, 0.5, 1, 2, np.inf, np.nan]


def spread(rng, low, high):
    """Positive numbers with exponents of ten that are uniform between the two."""
    return 10 ** rng.uniform(low, high, COUNT)


def line(rng):
    wide = rng.choice([-1, 1], COUNT) * spread(rng, -36, 36)
    return [np.hstack([3 * rng.standard_normal(COUNT), rng.uniform(-45, 45, COUNT), wide])]


def shares(rng):
    small = spread(rng, -17, 0)
    return [np.hstack([rng.random(COUNT), spread(rng, -300, 0), small, 1 - small, 0.5 + small / 2])]


def pairs(rng):
    x = spread(rng, -20, 20)
    return np.hstack([[x, spread(rng, -20, 20)], [x, x * (1 + spread(rng, -9, 0))]])


def gamma_arguments(rng):
    a = spread(rng, -3, 2)
    near = abs(a + 3 * np.sqrt(a) * rng.standard_normal(COUNT))
    return np.hstack([[a, near], [spread(rng, -20, 1.3), spread(rng, -20, 2.3)]])


def beta_arguments(rng):
    x = np.choose(rng.integers(0, 3, COUNT), [rng.random(COUNT), *[spread(rng, -9, 0)] * 2])
    return [spread(rng, -6, 2), spread(rng, -6, 2), np.where(rng.random(COUNT) < 0.5, x, 1 - x)]


def hurwitz_arguments(rng):
    whole = [
        rng.integers(2, 9, COUNT),
        rng.integers(-300, 0, COUNT) + rng.uniform(0.01, 0.4, COUNT),
    ]
    return np.hstack([[1 + spread(rng, -5, 2), spread(rng, -3, 7)], whole])


ARGUMENTS = {
    **dict.fromkeys(["erf", "erfc", "ndtr", "log_ndtr", "expit", "entr", "gammaln", "psi"], line),
    **dict.fromkeys(["i0", "i0e", "i1", "i1e", "k0", "k1", "erfcx"], line),
    **dict.fromkeys(["j0", "j1", "y0", "y1"], lambda rng: [np.clip(*line(rng), -1e3, 1e3)]),
    **dict.fromkeys(["beta", "betaln"], lambda rng: rng.uniform(-15, 40, (2, COUNT))),
    "gamma": lambda rng: [np.hstack([*line(rng), rng.uniform(-170, 172, COUNT)])],
    **dict.fromkeys(["ndtri", "logit"], shares),
    **dict.fromkeys(["xlogy", "xlog1py", "rel_entr"], pairs),
    **dict.fromkeys(["gammainc", "gammaincc", "chdtr", "chdtrc"], gamma_arguments),
    **dict.fromkeys(["betainc", "betaincc"], beta_arguments),
    "erfinv": lambda rng: [np.outer([1, -1], shares(rng)).ravel()],
    "stdtr": lambda rng: [spread(rng, -2, 9), rng.standard_normal(COUNT) * spread(rng, -3, 2)],
    "zeta": hurwitz_arguments,
    "polygamma": lambda rng: [rng.integers(1, 20, COUNT), spread(rng, -3, 6)],
}
# These cross zero where they are a difference of larger terms.
ABSOLUTE = {"gammaln", "psi", "betaln", "j0", "j1", "y0", "y1"}
# SciPy rounds a + b, which near a pole costs it more than the tolerance.
REFERENCES = {"beta": mpmath.workdps(30)(np.vectorize(mpmath.beta, ["float64"]))}


def check(name, device, dtype, arguments, reference=None):
    arguments = [np.asarray(x, dtype) for x in arguments]
    reference = reference or getattr(scipy.special, name)
    with np.errstate(all="ignore"):
        expected = np.asarray(reference(*(x.astype("float64") for x in arguments)), dtype)
    result = getattr(xp.special, name)(*(xp.asarray(x, device=device) for x in arguments))
    # Some adapters flush subnormal numbers.
    floor = TOLERANCE[dtype] if name in ABSOLUTE else 4 * np.finfo(dtype).smallest_normal
    assert_close(result, expected, TOLERANCE[dtype], floor)


@pytest.mark.numeric
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", ARGUMENTS)
def test_values(gpu, rng, name, dtype):
    arguments = np.array(ARGUMENTS[name](rng), dtype)
    normal = np.all((arguments == 0) | (abs(arguments) >= np.finfo(dtype).smallest_normal), axis=0)
    check(name, gpu, dtype, arguments[:, normal], REFERENCES.get(name))


@pytest.mark.numeric
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", ARGUMENTS)
def test_edges(device, rng, name, dtype):
    arguments = np.array(list(itertools.product(EDGES, repeat=len(ARGUMENTS[name](rng))))).T
    if name in ("zeta", "polygamma"):
        # For an infinite order or a NaN, SciPy's answer depends on which of its tests comes first.
        arguments = arguments[:, np.isfinite(arguments[0]) & ~np.isnan(arguments[1])]
    if name in ("beta", "betaln"):  # and here for any infinity, or a NaN beside a pole
        arguments = arguments[:, np.isfinite(arguments).all(axis=0)]
    check(name, device, dtype, arguments)


def test_beta_at_infinity_and_nan(gpu):
    a, b = np.array([[np.inf, 0.5, np.inf, np.nan, 2], [2, np.inf, -0.5, 1, np.nan]])
    result = xp.special.betaln(xp.asarray(a, device=gpu), xp.asarray(b, device=gpu))
    assert_same(result, [-np.inf, -np.inf, np.inf, np.nan, np.nan])


@pytest.mark.portable
@pytest.mark.parametrize("name", ["j0", "j1", "y0", "y1"])
def test_bessel_functions_keep_their_phase_far_out(device, name):
    x = np.hstack([np.geomspace(1e-30, 3, 9), np.geomspace(5, 1e300, 20)])
    function = getattr(mpmath, "bessel" + name[0])
    with mpmath.workdps(20):
        expected = np.array([function(int(name[1]), each) for each in x], "float64")
    assert_close(getattr(xp.special, name)(xp.asarray(x, device=device)), expected, 1e-12)


@pytest.mark.portable
@mpmath.workdps(340)
def test_beta_of_extreme_arguments(gpu):
    sizes = [-1e9 - 0.3, -200.6, -1e-9, 1e-200, 0.7, 3, 480, 1e6 + 0.125, 1e15, 1e290]
    a, b = np.array(list(itertools.product(sizes, sizes))).T
    exact = [mpmath.beta(mpmath.mpf(x), mpmath.mpf(y)) for x, y in zip(a, b)]
    logarithms = [mpmath.log(abs(x)) for x in exact]
    for name, values in (("beta", exact), ("betaln", logarithms)):
        check(name, gpu, "float64", [a, b], lambda *_, values=values: list(map(float, values)))


@pytest.mark.portable
def test_factorials_are_exact(gpu):
    n = np.arange(1.0, 23)
    assert_same(xp.special.gamma(xp.asarray(n + 1, device=gpu)), np.cumprod(n))


@pytest.mark.parametrize(("dtype", "last"), [("float32", 35.04), ("float64", 171.624)])
def test_gamma_overflows_only_where_its_value_does(gpu, dtype, last):
    check("gamma", gpu, dtype, [[last - 0.02, last, last + 0.001]])


def test_riemann_zeta(device, rng):
    check("zeta", device, "float64", [np.hstack([EDGES, rng.uniform(-150, 60, 300), -1e-9])])


def integrate_tail(log_density, start, mean, deviation):
    """The integral from `start` away from the mean, for a density that is nearly normal."""
    step = deviation / max(abs(start - mean) / deviation, 1) * (1 if start > mean else -1)
    top = log_density(start)
    ends = [0, 2, 6, 15, 45 if abs(start - mean) > 2 * deviation else 18]
    area = mpmath.quad(lambda u: mpmath.exp(log_density(start + u * step) - top), ends)
    tail = area * abs(step) * mpmath.exp(top)
    return (1 - tail, tail) if start > mean else (tail, 1 - tail)


@mpmath.workdps(40)
def exact_gamma(a, x):
    a, x = mpmath.mpf(a), mpmath.mpf(x)
    scale = mpmath.loggamma(a)
    return integrate_tail(lambda t: (a - 1) * mpmath.log(t) - t - scale, x, a, mpmath.sqrt(a))


@mpmath.workdps(40)
def exact_beta(a, b, x):
    a, b, x = map(mpmath.mpf, (a, b, x))
    scale = mpmath.loggamma(a) + mpmath.loggamma(b) - mpmath.loggamma(a + b)
    return integrate_tail(
        lambda t: (a - 1) * mpmath.log(t) + (b - 1) * mpmath.log1p(-t) - scale,
        x,
        a / (a + b),
        mpmath.sqrt(a * b / (a + b) ** 3),
    )


@pytest.mark.portable
def test_large_parameters(gpu):
    a, z = np.array(list(itertools.product([3e3, 5e5, 1e15], [-30, -2.1, -0.3, 0, 1.9, 33]))).T
    b = a * np.resize([1, 37, 1e5, 0.9], a.size)
    for names, exact, arguments in [
        (("gammainc", "gammaincc"), exact_gamma, [a, a + z * np.sqrt(a)]),
        (("betainc", "betaincc"), exact_beta, [a, b, (a + z * np.sqrt(a * b / (a + b))) / (a + b)]),
    ]:
        tails = np.array([exact(*each) for each in zip(*arguments)], "float64").T
        for name, tail in zip(names, tails):
            check(name, gpu, "float64", arguments, lambda *_, tail=tail: tail)


def test_extreme_parameters_give_probabilities(gpu):
    sizes = [1e-300, 1e-30, 1e-3, 1, 1e3, 1e19, 1e100, 1e300]
    a, b, x = np.array(list(itertools.product(sizes, sizes, [1e-300, 1e-9, 0.3, 1 - 1e-16]))).T
    for lower, upper, arguments in [
        ("gammainc", "gammaincc", (a, b)),
        ("betainc", "betaincc", (a, b, x)),
    ]:
        arrays = [xp.asarray(each, device=gpu) for each in arguments]
        below, above = (host(getattr(xp.special, name)(*arrays)) for name in (lower, upper))
        assert np.all((below >= 0) & (above >= 0))
        np.testing.assert_allclose(below + above, 1, rtol=1e-12)
        np.testing.assert_allclose(below, getattr(scipy.special, lower)(*arguments), atol=1e-9)


def test_exact_values(gpu):
    for dtype in FLOATS:
        zero, half, one = (xp.asarray([x], dtype=dtype, device=gpu) for x in (0, 0.5, 1))
        assert_same(xp.special.ndtr(zero), host(half))
        assert_same(xp.special.erfc(zero), host(one))
        assert_same(xp.special.ndtri(half), host(zero))
        assert_same(xp.special.gammaln(one), host(zero))


def test_dtypes_scalars_and_empty_arrays(device):
    for given, result in [("int8", "float64"), ("float16", "float16"), ("float32", "float32")]:
        x = xp.asarray([[1], [3]], dtype=given, device=device)
        expected = np.array([[1.0], [3.0]])
        assert_close(xp.special.erf(x), scipy.special.erf(expected).astype(result), 1e-3)
        assert_close(
            xp.special.chdtrc(4, x), scipy.special.chdtrc(4, expected).astype(result), 1e-3
        )
    assert xp.special.polygamma(1, x[:0]).shape == (0, 1)
    with pytest.raises(TypeError, match="erf: needs"):
        xp.special.erf(xp.asarray([1j], device=device))
    with pytest.raises(TypeError, match="asarray"):
        xp.special.gammainc(1.0, 2.0)
    with pytest.raises(OverflowError, match="^polygamma: "):
        xp.special.polygamma(10**400, x)
    with pytest.raises(ValueError, match="^logsumexp: "):
        xp.special.logsumexp(x, b=xp.ones((3, 1), device=device))
    assert not hasattr(xp.special, "yv")


def test_a_formula_is_one_dispatch(gpu):
    x = xp.asarray(np.linspace(-3, 3, 100, dtype="float32"), device=gpu)
    with counting(gpu) as change:
        xp.evaluate(x * xp.special.ndtr(x) - xp.special.ndtr(x - 1))
    assert change.dispatches == 1


@pytest.mark.parametrize("axis", [None, 1, (0, 1)])
def test_logsumexp(device, rng, axis):
    a, b = 800 * rng.standard_normal((5, 9)), rng.standard_normal(9)
    a[1], a[2, 1:] = -np.inf, -40
    a[2, 0] = 0
    x, weights = xp.asarray(a, device=device), xp.asarray(b, device=device)
    expected = scipy.special.logsumexp(a, axis, keepdims=True)
    assert_close(xp.special.logsumexp(x, axis, keepdims=True), expected, 1e-12, 1e-15)
    results = xp.special.logsumexp(x[2:], axis, weights, return_sign=True)
    for result, expected in zip(results, scipy.special.logsumexp(a[2:], axis, b, return_sign=True)):
        assert_close(result, expected, 1e-12)
    assert_same(xp.special.logsumexp(x[:, :0], 1), np.full(5, -np.inf))


def test_fences_hold_where_parameters_are_in_a_uniform_buffer(monkeypatch):
    gpu, t, freedom = xp.Domain().gpu, np.linspace(-3, -0.2, 6), np.full(6, 39_990.0)
    monkeypatch.setattr(gpu._backend.runtime.stream, "takes_immediates", lambda _: False)
    found = xp.special.stdtr(xp.asarray(freedom, device=gpu), xp.asarray(t, device=gpu))
    assert_close(found, scipy.special.stdtr(freedom, t), 1e-12)

"""The emulated 64-bit types give the same bits as the host's hardware."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from support import DTYPES, host, on_hardware

import array_api_gpu as xp
from array_api_gpu._api.arguments import elementwise
from array_api_gpu._core.operation import ANY, PREDICATE, SAME, Op
from array_api_gpu._gpu import hardware
from array_api_gpu._gpu.shader.types import Types
from scripts import accuracy

pytestmark = pytest.mark.numeric

COUNT = 1_000_000 if on_hardware() else 10_000
TINY, HUGE = np.finfo("float64").smallest_normal, np.finfo("float64").max
EDGES = [0, 5e-324, 1e-323, TINY - 5e-324, TINY, 0.5 - 2**-54, 0.5, 1 - 2**-53, 1, 1 + 2**-52, 1.5]
EDGES += [2.5, 3, 2**52 - 0.5, 2**52 + 1, 2**53, HUGE / 2, HUGE, np.inf, np.nan]
EDGES += [-float(x) for x in EDGES]


@pytest.fixture(scope="module")
def portable():
    return xp.Domain(portable=True).gpu


@pytest.fixture(scope="module")
def without_float64():
    """Like Metal: the adapter's own int64, where it has one, under an emulated float64."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(hardware, "Types", lambda int64, float64: Types(int64=int64, float64=False))
        return xp.Domain().gpu


@pytest.fixture(params=[pytest.param("portable", marks=pytest.mark.swiftshader), "without_float64"])
def emulating(request):
    return request.getfixturevalue(request.param)


def raw(function, device, *arrays, rule=SAME):
    """Calls a function of kernels/types directly."""
    op = Op(function, ANY, rule, None)
    return host(elementwise(op, *(xp.asarray(a, device=device) for a in arrays)))


def words(rng, count):
    """Runs of ones and zeros, which provoke carries and ties, and plain random bits."""
    ends = rng.integers(0, 64, (4, count), "uint64")
    runs = np.bitwise_xor.reduce(np.uint64(2**64 - 1) >> ends)
    plain = rng.integers(0, 2**64, count, "uint64")
    return np.choose(rng.integers(0, 4, count), [runs, ~runs, plain, plain >> ends[0]])


def floats(rng, arity, count=COUNT):
    """Every combination of edge cases, then numbers near 1, near the limits and anywhere."""
    centres = rng.choice([1023, 1023, 1023, 1050, 0, 500, 1535, 2046], (arity, count))
    spread = rng.choice([1, 3, 60, 1000], count)
    fields = np.clip(centres + rng.integers(-spread, spread + 1, (arity, count)), 0, 2046)
    signs = rng.integers(0, 2, (arity, count))
    fractions = words(rng, arity * count).reshape(arity, count) & (2**52 - 1)
    drawn = ((signs << 11 | fields).astype("uint64") << 52 | fractions).view("float64")
    return np.hstack([np.array(list(itertools.product(EDGES, repeat=arity))).T, drawn])


def assert_same_bits(got, expected):
    """But for the payload and sign of NaN."""
    np.testing.assert_array_equal(got, expected, strict=True)
    if got.dtype.kind == "f":
        numbers = ~np.isnan(expected)
        np.testing.assert_array_equal(np.signbit(got[numbers]), np.signbit(expected[numbers]))


FLOAT_FUNCTIONS = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "square": np.square,
    "div": np.divide,
    "root": np.sqrt,
    "round_down": np.floor,
    "round_inward": np.trunc,
    "round_even": np.rint,
    "lt": np.less,
    "le": np.less_equal,
    "eq": np.equal,
}


@pytest.mark.parametrize("name", FLOAT_FUNCTIONS)
def test_float64_is_bit_exact(emulating, rng, name):
    function = FLOAT_FUNCTIONS[name]
    operands = floats(rng, function.nin)
    with np.errstate(all="ignore"):
        expected = function(*operands)
    rule = PREDICATE if expected.dtype == bool else SAME
    assert_same_bits(raw(name, emulating, *operands, rule=rule), expected)


def test_exact_roots_and_quotients_and_their_neighbours(emulating, rng):
    a, b = rng.integers(1, 2**26, (2, COUNT)).astype("float64")
    for nudge in (-1, 0, 1):
        square, product = ((x.view("int64") + nudge).view("float64") for x in (a * a, a * b))
        assert_same_bits(raw("root", emulating, square), np.sqrt(square))
        assert_same_bits(raw("div", emulating, product, b), product / b)


def test_a_sum_without_signs_is_bit_exact(emulating, rng):
    a, b = floats(rng, 2)
    pairs = xp.asarray(np.stack([a, b], axis=1), device=emulating)
    with np.errstate(all="ignore"):
        assert_same_bits(raw("add_unsigned", emulating, abs(a), abs(b)), abs(a) + abs(b))
        assert_same_bits(host(xp.sum(pairs**2, axis=1)), a * a + b * b)


def test_a_real_divisor_leaves_numpys_zeros(emulating):
    parts = itertools.product([0.0, -0.0, 3, -5], [0.0, -0.0, 7, -1], [2, -4], [0.0, -0.0])
    a, b = np.array(list(parts)).view("complex128").T
    got = host(xp.asarray(a, device=emulating) / xp.asarray(b, device=emulating))
    assert_same_bits(got.view("float64"), (a / b).view("float64"))


def exact_fma(a, b, c):
    if not (np.isfinite(a) and np.isfinite(b)):
        return a * b + c
    if not np.isfinite(c):
        return c
    exact = Fraction(a) * Fraction(b) + Fraction(c)
    try:
        return float(exact) if exact else a * b + c
    except OverflowError:
        return np.inf if exact > 0 else -np.inf


def test_fma_rounds_once(emulating, rng):
    operands = floats(rng, 3, 10_000)
    a, b, c = operands = np.hstack([operands[:, :-10_000:7], operands[:, -10_000:]])
    with np.errstate(all="ignore"):
        a[-4000::4] = (words(rng, 1000) >> 12).view("float64")  # subnormal, often of a few bits
        # These leave little more than the product's rounding error.
        nudges = rng.integers(-1, 2, 3000) << rng.integers(0, 53, 3000)
        c[-3000:] = ((-a * b)[-3000:].view("int64") + nudges).view("float64")
        expected = np.array([exact_fma(*each) for each in operands.T.tolist()])
    assert_same_bits(raw("fma", emulating, a, b, c), expected)


def test_powers_of_two_scale_with_one_rounding(emulating, rng):
    (x,) = floats(rng, 1)
    exponents = rng.choice([-2200, -1075, -1022, -53, 0, 1023, 2100], x.size)
    exponents += rng.integers(-60, 60, x.size)
    exponents = exponents.astype("int32")
    op = Op("ldexp_f64", ANY, lambda given: (tuple(given), x.dtype), None, source=" ")
    got = elementwise(op, *(xp.asarray(each, device=emulating) for each in (x, exponents)))
    with np.errstate(all="ignore"):
        assert_same_bits(host(got), np.ldexp(x, exponents))


def elementary_operands(rng, name):
    """Edge cases, any bits, and both sides of each place where a table's entry changes."""

    def around(centres):
        nudges = rng.integers(-1, 2, COUNT) * (2 ** rng.uniform(0, 50, COUNT)).astype("int64")
        return (rng.choice(centres, COUNT).view("int64") + nudges).view("float64")

    if name in ("log", "pow"):
        x = around(np.outer([0.5, 1, 2.0**-1023], 1 + np.arange(32) / 32).ravel())
    elif name in ("sin", "cos"):
        x = around(np.round(2 ** rng.uniform(0, 33, COUNT)) * np.pi / 4)
    else:
        steps = np.round(2 ** rng.uniform(0, 15.1, COUNT)) * np.log(2) / 32
        x = around(np.hstack([steps, -steps, 2.0 ** rng.integers(-60, 12, COUNT)]))
    seams = [x, rng.uniform(-750, 750, COUNT) / np.log(x)] if name == "pow" else [x]
    general = accuracy.operands(name, COUNT, x.dtype)
    return np.hstack([floats(rng, len(seams)), seams, general])


@pytest.mark.parametrize("name", ["exp", "log", "sin", "cos", "tanh", "pow"])
def test_elementary_functions_round_once(emulating, rng, name):
    with np.errstate(all="ignore"):
        operands = elementary_operands(rng, name)
        got = host(getattr(xp, name)(*(xp.asarray(x, device=emulating) for x in operands)))
        errors = accuracy.errors(name, operands, got)
        expected = accuracy.reference(name, operands).astype("float64")
    # The long way to reduce an angle rounds it, which may cost one more ULP.
    bound = {"sin": 1.55, "cos": 1.55, "tanh": 0.85, "pow": 0.85}.get(name, 0.55)
    assert errors.max() <= bound, operands[:, errors.argmax()]
    special = ~np.isfinite(expected) | (expected == 0)
    assert_same_bits(got[special], expected[special])
    # That measure forgives a subnormal result that is flushed to zero.
    tiny = np.abs(expected) < TINY
    assert np.abs(got[tiny] - expected[tiny]).max(initial=0) <= 5e-324


def test_powers_that_are_floats_are_exact(emulating):
    pairs = [(x, n) for x in range(-40, 41) for n in range(54) if abs(x) ** n <= 2**53]
    cases = [(x, n, x**n) for x, n in pairs] + [(x * x, n / 2, abs(x) ** n) for x, n in pairs]
    cases += [(2, n, 2.0**n) for n in range(-1074, 1024)]
    x, y, expected = np.array(cases, "float64").T
    got = xp.pow(xp.asarray(x, device=emulating), xp.asarray(y, device=emulating))
    assert_same_bits(host(got), expected)


@pytest.mark.swiftshader
@pytest.mark.parametrize("dtype", ["int64", "uint64"])
def test_integers(portable, rng, dtype):
    a, b = words(rng, 2 * COUNT).reshape(2, -1).view(dtype)
    for name, function in [("add", np.add), ("sub", np.subtract), ("mul", np.multiply)]:
        assert_same_bits(raw(name, portable, a, b), function(a, b))
    for name, function in [("lt", np.less), ("le", np.less_equal), ("eq", np.equal)]:
        assert_same_bits(raw(name, portable, a, b, rule=PREDICATE), function(a, b))
    a, b = a[(b != 0) & (~b != 0)], b[(b != 0) & (~b != 0)]
    assert_same_bits(raw("div", portable, a, b), (a - np.fmod(a, b)) // b)


WIDE = ["int64", "uint64", "float64"]


@pytest.mark.parametrize("source", [*WIDE, "int32", "uint32", "float32"])
def test_casts_agree_with_the_host(emulating, rng, source):
    values = words(rng, COUNT).view(source)
    if source.startswith("float"):
        limits = np.outer(2.0 ** np.array([-150, -149, -126, 31, 32, 63, 64, 128]), EDGES[5:11])
        with np.errstate(over="ignore"):
            scaled = rng.standard_normal(COUNT) * 2.0 ** rng.integers(-160, 130, COUNT)
            values = np.hstack([values, EDGES, *limits, *-limits, scaled], dtype=source)
    targets = [name for name in DTYPES if "complex" not in name] if source == "float64" else WIDE
    for target in [*targets, "float32"]:
        results = [xp.asarray(np.zeros(values.size, target), device=d) for d in (emulating, "cpu")]
        for result in results:
            result[...] = xp.asarray(values, device=result.device)
        assert_same_bits(*map(host, results))


@pytest.mark.parametrize("n", [2, 24, 512, 8192])
def test_transforms_of_any_magnitude(portable, rng, n):
    """Butterflies share a scale, which must follow the terms to both ends of the range."""
    z = rng.normal(size=(6, n)) + 1j * rng.normal(size=(6, n))
    z[1] *= 2.0 ** rng.integers(-80, 1, n)
    z[2] = (2 - 2**-52) * (1 + 1j) * np.sign(z[2].real)  # the sums that grow the most
    z[3, :-1] = 0
    z[4] = 0
    bound = 2 * np.finfo("float64").eps * np.log2(n)
    for scale in (1.0, 2.0**1005, 2.0**-1015, 2.0**-1060):
        a = z * scale
        got = host(xp.fft.fft(xp.asarray(a, device=portable)))
        a, got = ((x.view("float64") / scale).view("complex128") for x in (a, got))
        expected = np.fft.fft(a.astype(np.clongdouble))
        subnormal_rounding = n * (5e-324 / scale)
        allowed = bound * np.linalg.norm(expected, axis=1) + subnormal_rounding
        assert np.all(np.linalg.norm(got - expected, axis=1) <= allowed)
        assert not got[4].any()


@pytest.mark.parametrize("n", [8, 8192])
def test_transforms_keep_infinities_and_nan(portable, n):
    a = np.zeros((4, n), "complex128")
    a[0, 0], a[1, 3], a[2, :2], a[3] = -np.inf, np.nan, HUGE, 1
    got = host(xp.fft.fft(xp.asarray(a, device=portable)))
    assert got[0, 0] == -np.inf and not np.isfinite(got[0]).any()
    assert np.isnan(got[1]).all()
    assert got[2, 0].real == np.inf
    np.testing.assert_array_equal(got[3], np.fft.fft(a[3]))

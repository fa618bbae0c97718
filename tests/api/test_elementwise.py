"""Every elementwise function against NumPy, and fused results against unfused ones."""

import itertools
import operator

import numpy as np
import pytest
from support import (
    COMPLEXES,
    DTYPES,
    FLOATS,
    INTEGERS,
    assert_close,
    assert_same,
    counting,
    host,
    on_hardware,
    sample,
)

import array_api_gpu as xp
from array_api_gpu._api import elementwise_functions as elementwise

ROUNDING = ["ceil", "floor", "round", "trunc"]
COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
BITWISE = [name for name in elementwise.__all__ if name.startswith("bitwise")]
# These cast an integer to a float first, and so share the floats' kernels but for that cast.
FLOATING = [
    "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "copysign", "cos", "cosh", "divide",
    "exp", "expm1", "hypot", "log", "log1p", "log2", "log10", "logaddexp", "nextafter",
    "reciprocal", "signbit", "sin", "sinh", "sqrt", "tan", "tanh",
]  # fmt: skip
REAL_ONLY = [
    "atan2", "ceil", "copysign", "floor", "floor_divide", "greater", "greater_equal", "hypot",
    "less", "less_equal", "logaddexp", "maximum", "minimum", "nextafter", "remainder", "signbit",
    "trunc",
]  # fmt: skip
NAMES = [name for name in elementwise.__all__ if name != "clip"]


def accepts(name, dtype):
    kind = np.dtype(dtype).kind
    if name in BITWISE:
        return kind in "biu"
    if name in ("negative", "positive", "sign", "subtract"):
        return kind != "b"
    return kind != "c" or name not in REAL_ONLY


def arity(name):
    return getattr(getattr(np, name), "nin", 1)


def edges(dtype):
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        low, high, bits = np.iinfo(dtype).min, np.iinfo(dtype).max, 8 * dtype.itemsize
        values = [0, 1, 2, 3, 7, bits - 1, bits, bits + 1, 32, 64, -1, -2, -7, low, low + 1, high]
        return np.array([value for value in values if value >= low], dtype)
    values = np.array([0.25, -0.5, 1.5, -1.5, 2, 2.5, -3, 7], dtype)
    return values + 1j * values[::-1] if dtype.kind == "c" else values


def operands(name, dtype, rng):
    """Every combination of edge values, then random ones."""
    grid = np.meshgrid(*[edges(dtype)] * arity(name))
    return [np.concatenate([x.ravel(), sample(rng, 64, dtype)]) for x in grid]


def expected(name, inputs):
    if name == "reciprocal" and inputs[0].dtype.kind in "biu":
        return 1 / inputs[0]
    if name in ("conj", "round") and inputs[0].dtype == bool:
        return inputs[0]
    if name == "pow" and inputs[0].dtype.kind == "c":  # NumPy's own loses digits
        return np.pow(*(x.astype(np.clongdouble) for x in inputs)).astype(inputs[0].dtype)
    return getattr(np, name)(*inputs)


def check(names, dtype, device, rng):
    """Compares several functions, which share a few kernels since they are evaluated together."""
    inputs = {n: operands(name, dtype, rng) for n, name in ((1, "abs"), (2, "add"))}
    arrays = {n: [xp.asarray(x, device=device) for x in xs] for n, xs in inputs.items()}
    results = {name: getattr(xp, name)(*arrays[arity(name)]) for name in names}
    xp.evaluate(*results.values())
    for name, result in results.items():
        with np.errstate(all="ignore"):
            true = expected(name, inputs[arity(name)])
        if true.dtype.kind in "fc":
            rtol = 8 * np.finfo(true.dtype).eps if name in (*FLOATING, "pow", "abs", "sign") else 0
            rtol = rtol or (true.dtype.kind == "c") * 2 * np.finfo(true.dtype).eps
            np.testing.assert_allclose(host(result), true, rtol, err_msg=name, strict=True)
        else:
            np.testing.assert_array_equal(host(result), true, err_msg=name, strict=True)


@pytest.mark.parametrize("dtype", DTYPES)
def test_exact_functions(device, rng, dtype):
    names = [name for name in NAMES if accepts(name, dtype) and name not in (*FLOATING, "pow")]
    check(names, dtype, device, rng)


@pytest.mark.numeric
@pytest.mark.portable
@pytest.mark.parametrize("dtype", ["int32", "int64", "uint64", "float64"])
def test_division_and_shifts(gpu, rng, dtype):
    names = ["floor_divide", "remainder", "bitwise_left_shift", "bitwise_right_shift"]
    check([name for name in names if accepts(name, dtype)], dtype, gpu, rng)


@pytest.mark.parametrize("dtype", ["float16", *FLOATS, *COMPLEXES])
def test_floating_functions(device, rng, dtype):
    for name in [*FLOATING, "pow"]:
        if accepts(name, dtype):
            check([name], dtype, device, rng)


@pytest.mark.parametrize("dtype", ["bool", *INTEGERS])
def test_floating_functions_of_integers(device, rng, dtype):
    everything = device == xp.asarray(0, device="cpu").device or on_hardware()
    check(FLOATING if everything else ["sqrt", "divide", "signbit"], dtype, device, rng)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_powers(device, rng, dtype):
    base, exponent = operands("pow", dtype, rng)
    negative = exponent < 0
    true = base ** np.where(negative, exponent & 1, exponent)
    true[negative & (np.abs(base) != 1)] = 0
    assert_same(xp.asarray(base, device=device) ** xp.asarray(exponent, device=device), true)


@pytest.mark.parametrize("name", NAMES)
def test_wrong_kinds_are_refused_by_name(device, name):
    for dtype in DTYPES:
        if not accepts(name, dtype):
            x = xp.zeros(2, dtype=getattr(xp, dtype), device=device)
            with pytest.raises(TypeError, match=f"^{name}: .*{dtype}"):
                getattr(xp, name)(*[x] * arity(name))
    with pytest.raises(TypeError, match=f"^{name}: "):
        getattr(xp, name)(*["1"] * arity(name))


@pytest.mark.numeric
@pytest.mark.portable
@pytest.mark.parametrize("dtype", FLOATS)
def test_rounding_at_ties_and_large_sizes(device, dtype):
    whole = np.exp2(np.arange(np.finfo(dtype).nmant + 3))
    x = (whole[:, None] + [-0.75, -0.5, 0, 0.25, 0.5, 1, 1.5]).ravel()
    x = np.concatenate([x, [2e7 + 0.25, 1e30, np.nextafter(np.array(0.5, dtype), 0)]])
    x = np.concatenate([x, -x]).astype(dtype)
    for name in ROUNDING:
        got = host(getattr(xp, name)(xp.asarray(x, device=device)))
        assert got.tobytes() == getattr(np, name)(x).tobytes(), name


@pytest.mark.numeric
@pytest.mark.portable
@pytest.mark.parametrize("source", FLOATS)
def test_floats_become_integers_by_truncation_and_saturate(device, source):
    values = [0.9, -0.9, 1.5, -1.5, 200, -200, 2**31, 2**32, 2**63, -(2**63), 2**64, 2**100]
    x = xp.asarray([*values, np.inf, -np.inf, np.nan], dtype=getattr(xp, source), device=device)
    results = [xp.astype(x, getattr(xp, dtype)) for dtype in INTEGERS]
    xp.evaluate(*results)
    for result in results:
        low, high = np.iinfo(result.dtype).min, np.iinfo(result.dtype).max
        true = [min(max(int(value), low), high) for value in values] + [high, low, 0]
        assert_same(result, np.array(true, result.dtype))


@pytest.mark.portable
@pytest.mark.parametrize("source", ["int8", "int32", "uint32", "int64", "uint64"])
def test_integers_wrap_and_round_in_casts(device, rng, source):
    (values,) = operands("abs", source, rng)
    x = xp.asarray(values, device=device)
    results = [xp.astype(x, getattr(xp, dtype)) for dtype in ["bool", *INTEGERS, *FLOATS]]
    xp.evaluate(*results)
    for result in results:
        assert_same(result, values.astype(result.dtype))


@pytest.mark.parametrize("name", COMPARISONS)
def test_integers_compare_by_value(device, name):
    function, true = getattr(xp, name), getattr(np, name)
    signed, unsigned = np.meshgrid(edges("int64"), edges("uint64"))
    a, b = xp.asarray(signed, device=device), xp.asarray(unsigned, device=device)
    assert_same(function(a, b), true(signed, unsigned))
    assert_same(function(b, a), true(unsigned, signed))
    for number in (-1, 2**70):
        assert_same(function(b, number), true(unsigned, number))
        assert_same(function(number, b), true(number, unsigned))


def test_clip(device):
    def on(values, dtype):
        return xp.asarray(values, dtype=dtype, device=device)

    x = on([-2, 0.5, 3, np.nan], xp.float32)
    assert_same(xp.clip(x, 0, 1), np.float32([0, 0.5, 1, np.nan]))
    assert_same(
        xp.clip(x, max=on([np.nan, 0, 9, 0], xp.float64)), np.float32([np.nan, 0, 3, np.nan])
    )
    small = on([-100, 5, 100], xp.int8)
    assert_same(xp.clip(small, -1000, 1000), np.int8([-100, 5, 100]))
    assert_same(xp.clip(small, on([-1000, 6, 1000], xp.int64)), np.int8([-100, 6, 127]))
    assert xp.clip(small).allocation_id != small.allocation_id


def test_a_negative_scalar_power_of_integers_is_refused(device):
    with pytest.raises(ValueError, match="pow: .*astype"):
        xp.arange(3, device=device) ** -1


def test_small_exponents_share_one_kernel(gpu):
    x = xp.asarray([0.5, 3.0], dtype=xp.float32, device=gpu)
    xp.evaluate(x**-1.5)
    with counting(gpu) as change:
        for exponent in (-4, -2, -0.5, 1.5, 4):
            assert_close(x**exponent, np.float32([0.5, 3]) ** exponent, 3e-7)
    assert change.kernels_compiled == 0


def two_sum(a, b):
    total = a + b
    part = total - a
    return (a - (total - part)) + (b - part)


# What a compiler would contract, cancel or reorder.
ARITHMETIC = [
    two_sum,
    lambda a, b: a * b + a,
    lambda a, b: 0.3 - a * a,
    lambda a, b: -(a * b) + +(a * 0.7),
    lambda a, b: (a + 4096) - 4096,
    lambda a, b: a * 0.3 * 1.7 + 0.1 + 0.2,
    lambda a, b: a * 0.3 + b * 0.3,
    lambda a, b: a / b * b / 3,
    lambda a, b: (lambda product: product - product)(a * b),
    lambda a, b: a * 0 + 0,
]


@pytest.mark.numeric
@pytest.mark.portable
@pytest.mark.parametrize("dtype", ["float16", *FLOATS])
def test_fused_arithmetic_has_numpys_bits(gpu, rng, dtype):
    a, b = (1 + rng.random((2, 20_000 if on_hardware() else 500))).astype(dtype)
    a[::2] *= -1
    a[:2] = np.inf, np.nan
    x, y = xp.asarray(a, device=gpu), xp.asarray(b, device=gpu)
    results = [formula(x, y) for formula in ARITHMETIC]
    xp.evaluate(*results)
    for formula, result in zip(ARITHMETIC, results):
        with np.errstate(all="ignore"):
            assert_same(result, formula(a, b))


@pytest.mark.numeric
@pytest.mark.parametrize("dtype", [*FLOATS, "complex64"])
def test_fusion_does_not_change_the_bits_of_functions(gpu, rng, dtype):
    names = ["exp", "log", "sqrt", "cos", "log1p", "tanh", "reciprocal", "square"]
    if on_hardware():
        names += [name for name in FLOATING if arity(name) == 1 and name not in (*names, "signbit")]
    size = 20_000 if on_hardware() else 500
    a, b = (xp.asarray(sample(rng, size, dtype), device=gpu) for _ in range(2))

    def program(function, step):
        inner = step(function(step(step(a * b) + 0.5)))
        return step(step(inner * 0.3) + step(function(inner)))

    def stored(x):
        xp.evaluate(x)
        return x

    for name in names if dtype == "float32" or on_hardware() else names[:2]:
        function = getattr(xp, name)
        assert_same(program(function, lambda x: x), host(program(function, stored)))


@pytest.mark.numeric
@pytest.mark.parametrize("dtype", FLOATS)
def test_signed_zeros_in_arithmetic(device, dtype):
    a, b = np.array(list(itertools.product([0.0, -0.0, 1.0, -1.0], repeat=2)), dtype).T.copy()
    x, y = xp.asarray(a, device=device), xp.asarray(b, device=device)
    for operation in (operator.add, operator.sub, operator.mul):
        assert host(operation(x, y)).tobytes() == operation(a, b).tobytes()


@pytest.mark.numeric
@pytest.mark.parametrize("dtype", FLOATS)
def test_subnormals_survive_what_does_no_arithmetic(gpu, dtype):
    values = np.finfo(dtype).smallest_subnormal * np.array([1, -1, 77], dtype)
    x = xp.asarray(values, device=gpu)
    assert_same(xp.where(xp.signbit(x), -x, xp.abs(x)), np.abs(values))
    assert_same(xp.nextafter(x, 1.0), np.nextafter(values, 1))

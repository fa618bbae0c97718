"""The standard's special cases: NaN, infinities, signed zeros and branch cuts.

A case reads `operands > result`, where a complex number is its two parts. `±` in an operand tries
both signs, and in the result follows it, with `∓` opposite. `?` leaves a result's sign open, and
`_` stands for several finite numbers of either sign, zero aside.
"""

import itertools
import math

import numpy as np
import pytest
from support import COMPLEXES, FLOATS, host

import array_api_gpu as xp

REAL = {
    "abs": "nan > nan; ±0 > 0; ±inf > inf",
    "acos": "nan > nan; ±1.5 > nan; ±inf > nan; 1 > 0; -1 > pi",
    "acosh": "nan > nan; 0.5 > nan; ±0 > nan; -3 > nan; -inf > nan; 1 > 0; inf > inf",
    "asin": "nan > nan; ±1.5 > nan; ±inf > nan; ±0 > ±0; ±1 > ±pi/2",
    "asinh": "nan > nan; ±0 > ±0; ±inf > ±inf",
    "atan": "nan > nan; ±0 > ±0; ±inf > ±pi/2",
    "atanh": "nan > nan; ±1.5 > nan; ±inf > nan; ±1 > ±inf; ±0 > ±0",
    "ceil": "nan > nan; ±inf > ±inf; ±0 > ±0; -0.5 > -0",
    "cos": "nan > nan; ±0 > 1; ±inf > nan",
    "cosh": "nan > nan; ±0 > 1; ±inf > inf; ±1000 > inf",
    "exp": "nan > nan; ±0 > 1; inf > inf; -inf > 0; 1000 > inf; -1000 > 0; -1e38 > 0",
    "expm1": "nan > nan; ±0 > ±0; inf > inf; -inf > -1; 1000 > inf",
    "floor": "nan > nan; ±inf > ±inf; ±0 > ±0; 0.5 > 0",
    "log": "nan > nan; -2 > nan; -inf > nan; ±0 > -inf; 1 > 0; inf > inf",
    "log1p": "nan > nan; -2 > nan; -inf > nan; -1 > -inf; ±0 > ±0; inf > inf",
    "log2": "nan > nan; -2 > nan; -inf > nan; ±0 > -inf; 1 > 0; inf > inf",
    "log10": "nan > nan; -2 > nan; -inf > nan; ±0 > -inf; 1 > 0; inf > inf",
    "negative": "nan > nan; ±0 > ∓0; ±inf > ∓inf",
    "reciprocal": "nan > nan; ±0 > ±inf; ±inf > ±0",
    "round": "nan > nan; ±inf > ±inf; ±0 > ±0; ±0.5 > ±0; ±1.5 > ±2; ±2.5 > ±2",
    "sign": "nan > nan; ±0 > ?0; ±inf > ±1; ±3 > ±1",
    "sin": "nan > nan; ±0 > ±0; ±inf > nan",
    "sinh": "nan > nan; ±0 > ±0; ±inf > ±inf; ±1000 > ±inf",
    "sqrt": "nan > nan; -2 > nan; -inf > nan; ±0 > ±0; inf > inf",
    "tan": "nan > nan; ±0 > ±0; ±inf > nan",
    "tanh": "nan > nan; ±0 > ±0; ±inf > ±1; ±1000 > ±1",
    "trunc": "nan > nan; ±inf > ±inf; ±0 > ±0; ±0.5 > ±0",
    "add": "nan _ > nan; ±inf ∓inf > nan; ±inf _ > ±inf; ±0 ±0 > ±0; ±0 ∓0 > 0; ±2 ∓2 > 0",
    "subtract": "_ nan > nan; ±inf ±inf > nan; _ ±inf > ∓inf; ±0 ∓0 > ±0; ±0 ±0 > 0",
    "multiply": "nan 0 > nan; ±inf 0 > nan; ±inf -2 > ∓inf; ±0 -2 > ∓0; ±inf ±inf > inf",
    "divide": """nan _ > nan; _ nan > nan; ±inf inf > nan; ±0 0 > nan; ±0 2 > ±0; ±0 -2 > ∓0;
        2 ±0 > ±inf; -2 ±0 > ∓inf; ±inf 2 > ±inf; ±inf -2 > ∓inf; 2 ±inf > ±0; -2 ±inf > ∓0""",
    "floor_divide": """nan _ > nan; _ nan > nan; ±inf inf > nan; ±0 0 > nan; ±0 2 > ±0; ±0 -2 > ∓0;
        2 ±0 > ±inf; -2 ±0 > ∓inf; ±inf 2 > ±inf; ±inf -2 > ∓inf; 2 ±inf > ±0; -2 ±inf > ∓0""",
    "remainder": """nan _ > nan; _ nan > nan; ±inf _ > nan; ±inf inf > nan; _ ±0 > nan; ±0 0 > nan;
        0 ±2 > ±0; -0 ±2 > ±0; 4 ±2 > ±0; ±2 ±inf > ±2; ∓2 ±inf > ±inf; ∓0 ±inf > ±0""",
    "pow": """2 nan > nan; nan _ > nan; nan ±0 > 1; _ ±0 > 1; 0 0 > 1; 1 _ > 1; 1 nan > 1;
        ±2 inf > inf; ±2 -inf > 0; ±1 inf > 1; ±1 -inf > 1; ±0.5 inf > 0; ±0.5 -inf > inf;
        ±inf 3 > ±inf; ±inf 2 > inf; ±inf 0.5 > inf; ±inf 1.5 > inf; ±inf 1 > ±inf;
        ±inf -3 > ±0; ±inf -2 > 0; ±inf -1.5 > 0; ±inf -1 > ±0;
        ±0 3 > ±0; ±0 2 > 0; ±0 0.5 > 0; ±0 1.5 > 0; ±0 1 > ±0;
        ±0 -3 > ±inf; ±0 -2 > inf; ±0 -0.5 > inf; ±0 -1 > ±inf;
        -2 ±0.5 > nan; -2 ±1.5 > nan; -2 0.3 > nan; -2 -3 > -0.125; -1 1e30 > 1""",
    "atan2": """nan _ > nan; _ nan > nan; ±2 0 > ±pi/2; ±2 -0 > ±pi/2; ±0 2 > ±0; ±0 0 > ±0;
        ±0 -0 > ±pi; ±0 -2 > ±pi; ±2 inf > ±0; ±2 -inf > ±pi; ±inf _ > ±pi/2;
        ±inf inf > ±pi/4; ±inf -inf > ±3pi/4""",
    "copysign": "2 ±0 > ±2; -2 ±inf > ±2; -0 ±3 > ±0; -2 nan > 2; 2 -nan > -2; nan _ > nan",
    "hypot": "±inf nan > inf; nan ±inf > inf; _ ±inf > inf; nan _ > nan; ±0 -3 > 3; -0 ±0 > 0",
    "logaddexp": "nan _ > nan; inf nan > nan; inf _ > inf; inf ±inf > inf; -inf -inf > -inf",
    "maximum": "nan _ > nan; _ nan > nan; inf nan > nan; inf _ > inf",
    "minimum": "nan _ > nan; _ nan > nan; -inf nan > nan; -inf _ > -inf",
    "nextafter": "nan _ > nan; _ nan > nan; ∓0 ±0 > ±0; ±inf ±inf > ±inf",
}

_LOG = """-inf ±2 > inf ±pi; inf ±2 > inf ±0; _ ±inf > inf ±pi/2; -inf ±inf > inf ±3pi/4;
    inf ±inf > inf ±pi/4; ±inf nan > inf nan; _ nan > nan nan; nan _ > nan nan;
    nan ±inf > inf nan; nan nan > nan nan"""
_EXP = """_ ±inf > nan nan; _ nan > nan nan; inf ±0 > inf ±0; inf ±2 > -inf ±inf;
    inf ±inf > ?inf nan; inf nan > ?inf nan; nan ±0 > nan ±0; nan _ > nan nan; nan nan > nan nan"""

COMPLEX = {
    "acos": """0 ±0 > pi/2 ∓0; -0 ±0 > pi/2 ∓0; ±0 nan > pi/2 nan; _ ±inf > pi/2 ∓inf;
        _ nan > nan nan; -inf ±2 > pi ∓inf; inf ±2 > 0 ∓inf; -inf ±inf > 3pi/4 ∓inf;
        inf ±inf > pi/4 ∓inf; ±inf nan > nan ?inf; nan _ > nan nan; nan ±inf > nan ∓inf;
        1.25 ±0 > 0 ∓ln2""",
    "acosh": """0 ±0 > 0 ±pi/2; -0 ±0 > 0 ±pi/2; _ ±inf > inf ±pi/2; _ nan > nan nan;
        0 nan > nan ?pi/2; -inf ±2 > inf ±pi; inf ±2 > inf ±0; -inf ±inf > inf ±3pi/4;
        inf ±inf > inf ±pi/4; ±inf nan > inf nan; nan _ > nan nan; nan ±inf > inf nan;
        -1.25 ±0 > ln2 ±pi""",
    "asinh": """±0 0 > ±0 0; 0 ±0 > 0 ±0; ±2 inf > ±inf pi/2; _ nan > nan nan; inf ±2 > inf ±0;
        ±inf inf > ±inf pi/4; nan ±0 > nan ±0; nan _ > nan nan; nan ±inf > ?inf nan;
        ±0 1.25 > ±ln2 pi/2""",
    "asin": "±0 ±0 > ±0 ±0; 1.25 ±0 > pi/2 ±ln2; inf ±2 > pi/2 ±inf; ±0 nan > ±0 nan",
    "atanh": """±0 0 > ±0 0; 0 ±0 > 0 ±0; ±0 nan > ±0 nan; ±1 0 > ±inf 0; 2 ±inf > 0 ±pi/2;
        _ nan > nan nan; ±inf 2 > ±0 pi/2; inf ±inf > 0 ±pi/2; ±inf nan > ±0 nan;
        nan _ > nan nan; nan ±inf > ?0 ±pi/2; 3 ±0 > ln2/2 ±pi/2""",
    "atan": "±0 ±0 > ±0 ±0; 0 ±1 > 0 ±inf; ±0 3 > ±pi/2 ln2/2; ±inf 2 > ±pi/2 0",
    "cosh": """0 ±0 > 1 ±0; 0 ±inf > nan ?0; 0 nan > nan ?0; _ ±inf > nan nan; _ nan > nan nan;
        ±inf 0 > inf ±0; inf ±2 > -inf ±inf; inf inf > ?inf nan; ±inf nan > inf nan;
        nan ±0 > nan ?0; nan _ > nan nan""",
    "cos": "0 0 > 1 -0; 0 ±inf > inf ∓0; nan _ > nan nan",
    "sinh": """±0 0 > ±0 0; 0 ±0 > 0 ±0; 0 ±inf > ?0 nan; 0 nan > ?0 nan; _ ±inf > nan nan;
        _ nan > nan nan; ±inf 0 > ±inf 0; inf ±2 > -inf ±inf; inf inf > ?inf nan;
        inf nan > ?inf nan; nan ±0 > nan ±0; nan _ > nan nan""",
    "sin": "±0 ±0 > ±0 ±0; 0 ±inf > 0 ±inf; nan _ > nan nan",
    "tanh": """±0 0 > ±0 0; 0 ±0 > 0 ±0; _ ±inf > nan nan; 0 inf > 0 nan; _ nan > nan nan;
        0 nan > 0 nan; ±inf 2 > ±1 0; inf ±1 > 1 ±0; inf inf > 1 ?0; ±inf nan > ±1 ?0;
        nan ±0 > nan ±0; nan _ > nan nan""",
    "tan": "±0 ±0 > ±0 ±0; 1 ±inf > 0 ±1; nan _ > nan nan",
    "exp": f"""{_EXP}; 0 ±0 > 1 ±0; -0 ±0 > 1 ±0; -inf ±2 > -0 ±0; -inf ±inf > ?0 ?0;
        -inf nan > ?0 ?0; -inf inf > 0 0""",
    "expm1": f"""{_EXP}; 0 ±0 > 0 ±0; -0 ±0 > 0 ±0; -inf ±2 > -1 ±0; -inf ±inf > -1 ?0;
        -inf nan > -1 ?0; -inf inf > -1 0""",
    "log": f"{_LOG}; -0 ±0 > -inf ±pi; 0 ±0 > -inf ±0; -2 ±0 > ln2 ±pi",
    "log1p": f"{_LOG}; -1 ±0 > -inf ±0; -3 ±0 > ln2 ±pi",
    "sqrt": """0 ±0 > 0 ±0; -0 ±0 > 0 ±0; _ ±inf > inf ±inf; nan ±inf > inf ±inf; _ nan > nan nan;
        -inf ±2 > 0 ±inf; inf ±2 > inf ±0; -inf nan > nan ?inf; inf nan > inf nan;
        nan _ > nan nan; -4 ±0 > 0 ±2""",
    "abs": "±inf nan > inf; nan ±inf > inf; _ ±inf > inf; nan _ > nan; ±0 -3 > 3; -0 ±0 > 0",
    "sign": "±0 0 > ?0 ?0; nan _ > nan nan; inf nan > nan nan; ±3 4 > ±0.6 0.8",
    "round": "±2.5 ±0.5 > ±2 ±0; ±inf nan > ±inf nan",
}

_NAMED = {
    "pi": math.pi,
    "pi/2": math.pi / 2,
    "pi/4": math.pi / 4,
    "3pi/4": 3 * math.pi / 4,
    "ln2": math.log(2),
    "ln2/2": math.log(2) / 2,
}


def number(word):
    size = word.lstrip("?-")
    return math.copysign(_NAMED.get(size) or float(size), -1 if "-" in word[:1] else 1)


def cases(text):
    """The operands of each case, and the words of its result."""
    for case, (upper, lower) in itertools.product(text.split(";"), [("", "-"), ("-", "")]):
        operands, result = case.replace("±", upper).replace("∓", lower).split(">")
        choices = [
            (-3e30, -0.75, 2) if word == "_" else [number(word)] for word in operands.split()
        ]
        for values in itertools.product(*choices):
            yield values, result.split()


def matches(got, word, dtype):
    true = number(word)
    if math.isnan(true):
        return math.isnan(got)
    if word[0] != "?" and np.signbit(got) != np.signbit(true):
        return False
    slack = 0 if true % 1 == 0 else 2 * float(np.finfo(dtype).eps)
    return math.isclose(abs(got), abs(true), rel_tol=slack)


def check(table, results):
    wrong = [
        f"{values} gave {result}, not {words}"
        for (values, words), result in zip(table, results, strict=True)
        if not all(matches(*pair, result.dtype) for pair in zip([result.real, result.imag], words))
    ]
    assert not wrong, "\n".join(wrong)


def check_real(device, name, dtype):
    table = list(cases(REAL[name]))
    columns = np.array([values for values, _ in table], dtype).T
    check(table, host(getattr(xp, name)(*(xp.asarray(x, device=device) for x in columns))))


@pytest.mark.numeric
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", REAL)
def test_real(device, name, dtype):
    check_real(device, name, dtype)


@pytest.mark.portable
@pytest.mark.parametrize("name", ["divide", "exp", "log", "remainder", "sin", "sqrt"])
def test_float64_in_every_profile(gpu, name):
    check_real(gpu, name, "float64")


@pytest.mark.numeric
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", ["pow", "multiply", "add", "divide"])
def test_with_a_python_scalar(device, name, dtype):
    table = list(cases(REAL[name]))
    arrays = [xp.asarray(np.array([x], dtype), device=device) for (x, _), _ in table]
    results = [getattr(xp, name)(x, float(y)) for x, ((_, y), _) in zip(arrays, table)]
    check(table, [host(result)[0] for result in results])


@pytest.mark.parametrize(
    "dtype", [pytest.param(COMPLEXES[0], marks=pytest.mark.numeric), COMPLEXES[1]]
)
@pytest.mark.parametrize("name", COMPLEX)
def test_complex(device, name, dtype):
    table = list(cases(COMPLEX[name]))
    z = np.array([complex(*values) for values, _ in table], dtype)
    check(table, host(getattr(xp, name)(xp.asarray(z, device=device))))


@pytest.mark.numeric
@pytest.mark.portable
@pytest.mark.parametrize("dtype", ["float16", *FLOATS])
def test_predicates(device, dtype):
    a, b = np.meshgrid(*[np.array([np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 1], dtype)] * 2)
    x, y = xp.asarray(a, device=device), xp.asarray(b, device=device)
    pairs = [
        (getattr(xp, f)(x), getattr(np, f)(a)) for f in ("isnan", "isinf", "isfinite", "signbit")
    ]
    for name in ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal"):
        pairs.append((getattr(xp, name)(x, y), getattr(np, name)(a, b)))
        pairs.append((~getattr(xp, name)(x, x), ~getattr(np, name)(a, a)))
    xp.evaluate(*(got for got, _ in pairs))
    for got, true in pairs:
        np.testing.assert_array_equal(host(got), true)

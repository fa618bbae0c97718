"""Measure the error of the elementwise functions against mpmath or long double.

    python scripts/accuracy.py [--device gpu] [--size 1000000] [function ...]

prints the table of docs/accuracy.md for the default adapter. The tests use the same measure.
"""

import argparse
import zlib

import mpmath
import numpy as np

import array_api_gpu as xp

DTYPES = ["float32", "float64", "complex64", "complex128"]
UNARY = [
    *("abs", "sign", "sqrt", "reciprocal", "exp", "expm1", "log", "log1p", "log2", "log10"),
    *("sin", "cos", "tan", "asin", "acos", "atan"),
    *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
]
BINARY = ["multiply", "divide", "pow"]
REAL_BINARY = ["remainder", "hypot", "atan2", "logaddexp"]
ACTIVATIONS = ["sigmoid", "softplus", "silu", "gelu"]
FUNCTIONS = [*UNARY, *BINARY, *REAL_BINARY, *ACTIVATIONS]
REAL_ONLY = [*REAL_BINARY, *ACTIVATIONS]

# Of all the numbers of their dtype, these lie about the nearest to a multiple of pi / 2.
WORST_ANGLES = {4: [16367173 * 2.0**72, 252.89820861816406], 8: [6381956970095103 * 2.0**797]}


def reals(rng, size, dtype):
    """Normal numbers from everywhere, crowded where formulas change or cancel."""
    info, n = np.finfo(dtype), size // 8

    def powers(low, high):
        return rng.choice([-1, 1], n) * np.exp2(rng.uniform(low, high, n))

    angles = np.round(powers(0, info.nmant - 4)) * (np.pi / 2)
    worst = WORST_ANGLES[info.dtype.itemsize]
    parts = [
        powers(info.minexp, info.maxexp - 0.001),
        powers(-info.nmant - 8, info.nmant + 8),
        powers(-4, 4),
        rng.uniform(-1, 1, n),
        rng.uniform(-4, 4, n),
        rng.uniform(-0.71, 0.71, n) * info.maxexp,
        rng.choice([-1, 1], n) + powers(-info.nmant - 2, -1),
        np.concatenate([worst, [info.max, info.tiny], angles])[:n],
    ]
    return rng.permutation(np.concatenate(parts).astype(dtype))


def without_subnormals(x):
    parts = x.view(x.real.dtype)
    return np.where(np.abs(parts) < np.finfo(x.dtype).tiny, 0, parts).view(x.dtype)


def complexes(rng, size, dtype):
    z = np.empty(size // 8 * 8, dtype)
    z.real, z.imag = reals(rng, size, z.real.dtype), reals(rng, size, z.real.dtype)
    n = z.size // 8
    turns = np.exp(1j * rng.uniform(-np.pi, np.pi, n))
    z[:n] = turns
    z[n : 2 * n] = turns * np.abs(z.real[n : 2 * n])
    return rng.permutation(without_subnormals(z))


def operands(name, size, dtype):
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    draw = reals if dtype.kind == "f" else complexes
    x, y = draw(rng, size, dtype), draw(rng, size, dtype)
    if name in UNARY or name in ACTIVATIONS:
        return [x]
    half = x.size // 2
    if name == "pow" and dtype.kind == "c":
        y = (rng.uniform(-8, 8, x.size) + 1j * rng.uniform(-8, 8, x.size)).astype(dtype)
    elif name == "pow":  # results from all over the range
        x[:half] = np.abs(x[:half])
        y[:half] = rng.uniform(-1, 1, half) * np.finfo(dtype).maxexp / np.log2(x[:half])
        y[half::2] = np.round(y[half::2])
    else:  # operands of like size
        y[:half] = x[:half] * rng.uniform(-2, 2, half)
    y = without_subnormals(y)
    return [x, np.where(np.isfinite(y) & (y != 0), y, 1)]


def precisely(function):
    """An mpmath function of one number as a function of long double arrays."""

    def one(x):
        high = float(x)
        with mpmath.workprec(90):
            fraction, exponent = mpmath.frexp(function(mpmath.mpf(high)))
            first = float(fraction)
            return np.ldexp(np.longdouble(first) + float(fraction - first), max(exponent, -9999))

    return lambda x: np.array([one(value) for value in x])


def gelu(x):
    return x if x > 50 else x * mpmath.ncdf(max(x, -50)) if x > -50 else mpmath.mpf(0)


def complex_log1p(z):
    near = np.log1p(z.real * (2 + z.real) + z.imag**2) / 2 + 1j * np.arctan2(z.imag, 1 + z.real)
    return np.where(np.abs(z) < 0.5, near, np.log(1 + z))


REFERENCES = {
    "log1p": lambda x: complex_log1p(x) if x.dtype.kind == "c" else np.log1p(x),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "softplus": lambda x: np.logaddexp(x, 0),
    "silu": lambda x: x / (1 + np.exp(-x)),
    "gelu": precisely(gelu),
}


def reference(name, inputs):
    dtype = inputs[0].dtype
    wide = np.promote_types(dtype, np.float64 if np.finfo(dtype).bits < 64 else np.longdouble)
    if np.finfo(wide).nmant < np.finfo(dtype).nmant + 10:
        raise RuntimeError("measuring float64 needs a platform whose long double is wider")
    return (REFERENCES.get(name) or getattr(np, name))(*(x.astype(wide) for x in inputs))


def errors(name, inputs, got):
    """Each error in units of the last place of the true value, or of its modulus.

    A subnormal result may be flushed or rounded twice. A complex one whose modulus overflows is
    not measured.
    """
    info, true = np.finfo(got.dtype), reference(name, inputs)
    size = np.abs(true)
    if name == "logaddexp":  # it cancels where the exponentials sum to 1
        size = np.maximum(size, np.abs(np.maximum(*inputs)))
    if name == "logaddexp" or got.dtype.kind == "c":  # a subnormal term may be flushed
        size = np.maximum(size, info.tiny / info.epsneg)
    unit = (
        np.ldexp(np.ones_like(size), np.frexp(np.clip(size, info.tiny, info.max))[1]) * info.epsneg
    )
    difference = got - true
    for part in (np.real, np.imag) if got.dtype.kind == "c" else (np.real,):
        part(difference)[(np.abs(part(true)) <= info.tiny) & (part(got) == 0)] = 0
    found = np.nan_to_num(np.abs(difference) / unit, nan=np.inf, posinf=np.inf)
    if got.dtype.kind == "c":
        return np.where(size <= info.max, found, 0)
    found[size < info.tiny] -= 0.5
    return np.where(
        (got == true.astype(got.dtype)) & np.isinf(got) | np.isnan(got) & np.isnan(true), 0, found
    )


def measure(name, dtype, size, device):
    """The largest error in ULP, and the operands that gave it."""
    function = getattr(xp.nn if name in ACTIVATIONS else xp, name)
    with np.errstate(all="ignore"):
        inputs = operands(name, min(size, 20_000) if name == "gelu" else size, np.dtype(dtype))
        got = function(*(xp.asarray(x, device=device) for x in inputs))
        found = errors(name, inputs, np.asarray(got.to_device("cpu")))
    worst = np.argmax(found)
    return float(found[worst]), [x[worst] for x in inputs]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("functions", nargs="*", default=FUNCTIONS)
    parser.add_argument("--device", default="gpu")
    parser.add_argument("--size", type=int, default=1_000_000, help="operands for each entry")
    parser.add_argument("--worst", action="store_true", help="show the operands of each error")
    options = parser.parse_args()
    print(f"| Function | {' | '.join(DTYPES)} |\n|{' --- |' * (len(DTYPES) + 1)}")
    for name in options.functions:
        cells = [""] * len(DTYPES)
        for i, dtype in enumerate(DTYPES[:2] if name in REAL_ONLY else DTYPES):
            error, inputs = measure(name, dtype, options.size, options.device)
            cells[i] = f"{error:.2f}" + (f" at {', '.join(map(str, inputs))}" * options.worst)
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

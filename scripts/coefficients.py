"""Write kernels/math/coefficients.wgsl: the constants and polynomials of the elementary functions.

    python scripts/coefficients.py

Each polynomial is the shortest minimax fit, found by Remez's exchange, whose error is a small
fraction of an ULP of the function that it serves.
"""

import itertools
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import mpmath as mp

mp.mp.prec = 300

TARGET = Path(__file__).parents[1] / "kernels" / "math" / "coefficients.wgsl"
GRID = 400


class Series(NamedTuple):
    """A polynomial for `function` on an interval. `weight` turns its error into a relative one."""

    name: str
    comment: str
    function: Callable
    weight: Callable
    low: float
    high: float
    spare_bits: int = 3


def odd_series(name, function, limit, spare_bits=3):
    def quotient(z):
        x = mp.sqrt(z)
        return (function(x) - x) / (x * z)

    comment = f"{name}(x) = x + x^3 P(x^2), for |x| <= {limit}"
    return Series(name, comment, quotient, lambda z: z, 0, limit**2, spare_bits)


def log_quotient(z):
    u = mp.sqrt(z)
    return (2 * mp.atanh(u / 2) - u) / (u * z)


def gaussian_tail(v):
    t = 4 * (1 + v) / (1 - v)
    return mp.ncdf(-t) * mp.exp(t * t / 2) * (t + 4)


SERIES = [
    Series(
        "exp",
        "exp(x) = 1 + x + x^2 P(x), for |x| <= 0.348",
        lambda x: (mp.expm1(x) - x) / x**2,
        lambda x: x**2 / mp.expm1(abs(x)),
        -0.348,
        0.348,
        spare_bits=2,
    ),
    Series(
        "log",
        "2 atanh(u / 2) = u + u^3 P(u^2), for |u| <= 0.344",
        log_quotient,
        lambda z: z,
        0,
        0.344**2,
    ),
    Series(
        "fine_log",
        "2 atanh(u / 2) = u + u^3 / 12 + u^5 P(u^2), with the further bits that pow needs",
        lambda z: (log_quotient(z) - mp.mpf(1) / 12) / z,
        lambda z: z**2,
        0,
        0.344**2,
        spare_bits=12,
    ),
    odd_series("sin", mp.sin, 0.81),
    Series(
        "cos",
        "cos(x) = 1 - x^2 / 2 + x^4 P(x^2), for |x| <= 0.81",
        lambda z: (mp.cos(mp.sqrt(z)) - 1 + z / 2) / z**2,
        lambda z: z**2,
        0,
        0.81**2,
    ),
    odd_series("asin", mp.asin, 0.5),
    odd_series("atan", mp.atan, 0.5, spare_bits=5),
    odd_series("sinh", mp.sinh, 1),
    odd_series("tanh", mp.tanh, 0.625),
    Series(
        "gelu",
        "Phi(-t) = exp(-t^2 / 2) P((t - 4) / (t + 4)) / (t + 4), for t from 0 to 40",
        gaussian_tail,
        lambda v: 1 / gaussian_tail(v),
        -1,
        0.82,
        spare_bits=1,
    ),
]


def remez(series, terms):
    """The minimax coefficients, from the constant term up, and their weighted error."""
    middle, radius = mp.mpf(series.low + series.high) / 2, mp.mpf(series.high - series.low) / 2
    grid = [middle - radius * mp.cospi(mp.mpf(2 * i + 1) / (2 * GRID)) for i in range(GRID)]
    values = [series.function(x) for x in grid]
    weights = [series.weight(x) for x in grid]
    nodes = [(2 * i + 1) * GRID // (2 * terms + 2) for i in range(terms + 1)]
    for _ in range(30):
        rows = [
            [grid[i] ** power for power in range(terms)] + [(-1) ** n / weights[i]]
            for n, i in enumerate(nodes)
        ]
        *fit, _ = mp.lu_solve(rows, [values[i] for i in nodes])
        errors = [(mp.polyval(fit[::-1], x) - y) * w for x, y, w in zip(grid, values, weights)]
        runs = itertools.groupby(range(GRID), lambda i, errors=errors: errors[i] > 0)
        peaks = [max(run, key=lambda i, errors=errors: abs(errors[i])) for _, run in runs]
        while len(peaks) > terms + 1:
            peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
        if peaks == nodes:
            break
        nodes = peaks
    return fit, max(map(abs, errors))


def shortest_fit(series, bits):
    for terms in itertools.count(2):
        fit, error = remez(series, terms)
        if error < mp.ldexp(1, -bits - series.spare_bits):
            return fit


def rounded(value, bits):
    with mp.workprec(bits):
        return +value


def pieces(value, *widths):
    """`value` as a sum of numbers with so many significant bits each."""
    found = []
    for bits in widths:
        found.append(rounded(value - sum(found), bits))
    return found


def positive_pieces(value, short, bits):
    """Two pieces of one sign, so that an infinite multiple of their sum stays infinite."""
    high = mp.fadd(value, 0, prec=short, rounding="d")
    return [high, rounded(value - high, bits)]


def constants(bits, exponent_bits):
    """Name and pieces. A short first piece has an exact product with a small whole number."""
    short = bits - exponent_bits - 2
    return {
        "ln2": positive_pieces(mp.log(2), short, bits),
        "log10_2": positive_pieces(mp.log10(2), short, bits),
        "log2_e": pieces(1 / mp.log(2), bits, bits),
        "log10_e": pieces(1 / mp.log(10), bits, bits),
        "quarter_pi": pieces(mp.pi / 4, bits - 2, bits),
        "half_pi": pieces(mp.pi / 2, bits, bits, bits),
        "twelfth": pieces(mp.mpf(1) / 12, bits, bits),
    }


def literal(value, bits):
    number = float(rounded(value, bits))
    return f"{number:.9g}" if bits == 24 else repr(number)


def wrapped(items, per_line, indent):
    lines = (", ".join(items[i : i + per_line]) for i in range(0, len(items), per_line))
    return "".join(f"{indent}{line},\n" for line in lines)


def declarations(bits, exponent_bits):
    text = ""
    for name, parts in constants(bits, exponent_bits).items():
        for part, value in zip(("high", "low", "lowest"), parts):
            text += f"fn {name}_{part}_T() -> T {{ return T({literal(value, bits)}); }}\n"
    for series in SERIES:
        fit = [literal(value, bits) for value in shortest_fit(series, bits)]
        text += f"\n// {series.comment}.\nfn {series.name}_series_T(x: T) -> T {{\n"
        text += f"    return T(horner(\n        x,\n{wrapped(fit, 3, ' ' * 8)}    ));\n}}\n"

    count = (2 ** (exponent_bits - 1) + 3 * bits + 63) // 32
    with mp.workprec(32 * count + 64):
        digits = int(mp.ldexp(2 / mp.pi, 32 * count))
    words = [f"{digits >> 32 * i & 0xFFFFFFFF:#010x}u" for i in reversed(range(count + 2))]
    text += (
        "\n// A word of 2 / pi, with the point after the second. Lavapipe would turn a lookup in\n"
        "// an array into branches, which compile several times slower than the rest of `sin`.\n"
        "fn two_over_pi_T(index: u32) -> u32 {\n"
        "    let row = index / 4u;\n    var words = vec4(0u);\n"
    )
    words += ["0u"] * (-len(words) % 4)
    for row in range(len(words) // 4):
        four = ", ".join(words[4 * row : 4 * row + 4])
        text += f"    words = select(words, vec4({four}), row == {row}u);\n"
    return text + "    return words[index % 4u];\n}\n"


def source():
    return (
        "// Written by scripts/coefficients.py. A constant is the sum of its high and low pieces.\n"
        "// Types: float\n\n"
        f"{{% if T.size == 4 %}}\n{declarations(24, 8)}"
        f"{{% else %}}\n{declarations(53, 11)}{{% endif %}}\n"
    )


if __name__ == "__main__":
    TARGET.write_text(source(), encoding="utf-8")

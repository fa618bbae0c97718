"""Write kernels/math/emulated/constants.wgsl: the tables and polynomials of emulated float64.

    python scripts/fixed_point.py

Each polynomial interpolates its function at Chebyshev's points.
"""

from pathlib import Path

import mpmath as mp

mp.mp.prec = 300

TARGET = Path(__file__).parents[1] / "kernels" / "math" / "emulated" / "constants.wgsl"


def whole(value, point):
    return int(mp.nint(mp.ldexp(value, point)))


def literal(kind, number):
    """The last words of an integer, from the lowest up."""
    count = {"u32": 1, "Words": 2, "vec2": 2, "vec3": 3, "vec4": 4}[kind]
    words = ", ".join(f"{number >> 32 * i & 0xFFFFFFFF:#010x}u" for i in range(count))
    return words if kind == "u32" else f"{kind}({words})"


def constant(name, comment, kind, number):
    return f"// {comment}\nconst {name} = {literal(kind, number)};\n"


def table(name, comment, kind, numbers):
    entries = [literal(kind, number) for number in numbers]
    text = f"// {comment}\nfn {name}(j: u32) -> {kind}<u32> {{\n    let odd = (j & 1u) != 0u;\n"
    for i in range(8):
        text += f"    let pair{i} = select({entries[2 * i]}, {entries[2 * i + 1]}, odd);\n"
    for name, i in [("lower", 0), ("upper", 4)]:
        fours = [f"select(pair{k}, pair{k + 1}, (j & 2u) != 0u)" for k in (i, i + 2)]
        text += f"    let {name} = select({', '.join(fours)}, (j & 4u) != 0u);\n"
    return text + "    return select(lower, upper, (j & 8u) != 0u);\n}\n"


def fit(function, end, terms):
    """The sizes of the coefficients, from the constant term up, in units of 2^-64."""
    return [abs(whole(each, 64)) for each in mp.chebyfit(function, [0, end], terms, asc=True)]


def horner(head, comment, sign, *choices):
    """Horner's rule, in one word while the sum fits. `second` chooses between two polynomials."""
    text, last, was_short = f"// {comment}\nfn {head} -> Words {{\n", None, True
    for power, numbers in reversed(list(enumerate(zip(*choices)))):
        short = max(numbers) < 2**31
        value = ", ".join(literal("u32" if short else "Words", number) for number in numbers)
        if len(numbers) == 2:
            value = f"{'select' if short else 'fixed_select'}({value}, second)"
        if last and short:
            value = f"{value} {sign} fixed_carry({last}, u.high)"
        elif last:
            product = f"fixed_mul({last}, u)"
            if was_short:
                product = f"Words(fixed_carry({last}, u.high), 0u)"
            value = f"fixed_{'add' if sign == '+' else 'sub'}({value}, {product})"
        last, was_short = f"sum{power}", short
        text += f"    let {last} = {value};\n" if power else f"    return {value};\n"
    return text + "}\n"


def exp_series(u):
    r = u / 16
    return (mp.expm1(r) / r - 1) / u


def log_series(u):
    z = (1 - 2 * u) / 32
    return (z - mp.log1p(z)) / z**2 if z else mp.mpf(0.5)


def sin_series(u):
    return (1 - mp.sinc(mp.sqrt(u))) / u


def cos_series(u):
    return (1 - mp.cos(mp.sqrt(u))) / u


def log_entry(j):
    inverse = round(2**15 / (16 + j))
    return inverse << 84 | whole(-mp.log(mp.mpf(inverse) / 2**11), 84)


def source():
    step = whole(mp.ln2, 80)
    declarations = [
        "// Written by scripts/fixed_point.py. Words run from the lowest up. Tables are trees of\n"
        "// selections, because a driver may copy an indexed array to each thread's stack.\n",
        constant("FIXED_LN2", "ln 2 * 2^84.", "vec3", whole(mp.ln2, 84)),
        constant("FIXED_STEP", "ln 2 / 16 * 2^84.", "vec3", step),
        constant("FIXED_STEPS", "16 / ln 2 * 2^27, rounded down.", "u32", int(2**31 / mp.ln2)),
        constant("FIXED_BIAS", "2^15 times FIXED_STEP.", "vec3", step << 15),
        constant("FIXED_QUARTER", "pi / 2 * 2^127.", "vec4", whole(mp.pi / 2, 127)),
        constant("FIXED_QUARTERS", "2 / pi * 2^64.", "Words", whole(2 / mp.pi, 64)),
        table(
            "fixed_exp_table",
            "2^(j / 16) * 2^62, for j modulo 16.",
            "vec2",
            [whole(2 ** (mp.mpf(j) / 16), 62) for j in range(16)],
        ),
        table(
            "fixed_log_table",
            "c * 2^11 in the top 12 bits and -log(c) * 2^84 below, for c near 1 / (1 + j / 16).",
            "vec3",
            [log_entry(j) for j in range(16)],
        ),
        horner(
            "fixed_exp_series(u: Words)",
            "exp(r) = 1 + r (1 + u P(u)), for u = 16 r in [0, 1).",
            "+",
            fit(exp_series, 1, 7),
        ),
        horner(
            "fixed_log_series(u: Words)",
            "log(1 + z) = z - z^2 P(u), for u = 1 / 2 - 16 z in [0, 1).",
            "+",
            fit(log_series, 1, 10),
        ),
        horner(
            "fixed_sine_series(u: Words, second: bool)",
            "sin(r) / r, or cos(r) if `second`, is 1 - u P(u), for u = r^2 in [0, 0.62].",
            "-",
            fit(sin_series, 0.62, 7),
            fit(cos_series, 0.62, 7),
        ),
    ]
    return "\n".join(declarations)


if __name__ == "__main__":
    TARGET.write_text(source(), encoding="utf-8")

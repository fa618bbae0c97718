// Stand-ins for what some driver gets wrong in a user's source. `a` and `b` are the operands' types.

// NVIDIA takes the operands of `%` to be unsigned.
fn {{ prefix }}remainder(a: {{ a }}, b: {{ b }}) -> {{ result }} {
    return select(a - a / b * b, {{ result }}(), {{ result }}(b) == {{ result }}());
}

// Mesa 22 gets `trunc` and `round` of a float64 wrong at ties, and above 2^24.
fn {{ prefix }}trunc(x: {{ a }}) -> {{ a }} {
    return select(floor(x), -floor(-x), x < {{ a }}());
}

fn {{ prefix }}round(x: {{ a }}) -> {{ a }} {
    let whole = floor(abs(x));
    let rest = abs(x) - whole;
    let is_odd = floor(whole * 0.5lf) < whole * 0.5lf;
    let half = {{ a }}(0.5lf);
    let size = select(whole, whole + 1.0lf, select(rest > half, rest >= half, is_odd));
    return select(select(x, size, x > {{ a }}()), -size, x < {{ a }}());
}

// Mesa widens an integer by the sign of the new type.
fn {{ prefix }}u64(x: i32) -> u64 { return bitcast<u64>(i64(x)); }
fn {{ prefix }}i64(x: u32) -> i64 { return bitcast<i64>(u64(x)); }

// Integer arithmetic with NumPy's results: it wraps, and division by zero gives zero.
// Types: integer

{% if T.kind == "i" %}
fn abs_T(x: T) -> T { return T(select(x, -x, x < 0)); }
fn sign_T(x: T) -> T { return T(select(select(0, 1, x > 0), -1, x < 0)); }

// Rounds towards zero, and keeps the two divisors that can trap away from the adapter.
fn truncated_quotient_T(a: T, b: T) -> T {
    return T(select(a / select(b, 1, b == 0 || b == -1), a * b, b == 0 || b == -1));
}

fn floor_divide_T(a: T, b: T) -> T {
    let quotient = truncated_quotient_T(a, b);
    return T(quotient - select(0, 1, b != 0 && quotient * b != a && (a ^ b) < 0));
}
{% else %}
fn abs_T(x: T) -> T { return x; }
fn sign_T(x: T) -> T { return T(select(0, 1, x > 0)); }
fn floor_divide_T(a: T, b: T) -> T { return T(select(a / select(b, 1, b == 0), 0, b == 0)); }
{% endif %}

fn remainder_T(a: T, b: T) -> T { return T(select(a - floor_divide(a, b) * b, 0, b == 0)); }

fn is_shift_T(count: T) -> bool { return T(count & {{ T.bits - 1 }} == count); }
fn shift_count_T(count: T) -> u32 { return cast_T_u32(count) & {{ T.bits - 1 }}u; }

fn bitwise_left_shift_T(x: T, count: T) -> T {
    return T(select(0, x << shift_count_T(count), is_shift(count)));
}

fn bitwise_right_shift_T(x: T, count: T) -> T {
    let sign = T({{ "x >> %d" % (T.bits - 1) if T.kind == "i" else 0 }});
    return T(select(sign, x >> shift_count_T(count), is_shift(count)));
}

// By repeated squaring. A negative power is truncated towards zero.
fn pow_T(base: T, exponent: T) -> T {
    var result = T(1);
    var square = base;
    var rest = T(select(exponent, exponent & 1, exponent < 0));
    while T(rest != 0) {
        result = T(result * select(1, square, rest & 1 == 1));
        square = T(square * square);
        rest = T(rest >> 1);
    }
    return T(select(result, 0, exponent < 0 && abs(base) != 1));
}

// Bessel functions of real order. Below x = 2, J and I are their power series. Beyond, Debye's
// expansion holds far from the turning point v = x. Nearer to it, the expansion is taken at a higher
// order, from which the recurrence is stable. K is the trapezoidal rule on its integral.
// Types: f64
{% set pi = 3.141592653589793 %}
{% set log_two = 0.6931471805599453 %}
{% set terms = 16 %}

// Row k holds the coefficients of Debye's u_k(p) / p^k in p^2 (DLMF 10.41.9).
{% set rows = [[1.0]] %}
{% for k in range(terms - 1) %}
    {% set row = [] %}
    {% for j in range(k + 2) %}
        {% set m = k + 2 * j %}
        {% set same = rows[k][j] * (m / 2 + 1 / (8 * (m + 1))) if j <= k else 0 %}
        {% set lower = rows[k][j - 1] * (m / 2 - 1 + 5 / (8 * (m + 1))) if j else 0 %}
        {% set _ = row.append(same - lower) %}
    {% endfor %}
    {% set _ = rows.append(row) %}
{% endfor %}

// The turns of the recurrence grow as the cube root of the order, and so must be limited.
fn is_built_order_T(v: T) -> bool { return T(isfinite(v) && abs(v) <= 1e6); }

// The sums of the even and the odd terms, for w^2 = v^2 + x^2 or v^2 - x^2 and p^2 = v^2 / w^2.
// The odd ones are left with a factor of |w|, as w may be imaginary.
fn debye_sums_T(p_squared: T, w_squared_inverse: T) -> array<T, 2> {
    var table = array({% for row in rows | reverse %}{% for c in row | reverse %}T({{ c }}), {% endfor %}{% endfor %});
    var sums = array(T(0), T(0));
    var at = 0u;
    for (var k = {{ terms }}u + p.zero; k > 0u; k--) {
        var polynomial = T(0);
        for (var j = 0u; j < k; j++) {
            polynomial = T(fma(polynomial, p_squared, table[at + j]));
        }
        at += k;
        sums = array(sums[1], T(fma(sums[0], w_squared_inverse, polynomial)));
    }
    return array(sums[1], sums[0]);
}

// The factor times exp(x), where the exponential alone may be out of range.
fn times_exp_T(factor: T, x: T) -> T {
    let half = T(exp(0.5 * x));
    return T(select(fence(factor * half) * half, 0, iszero(factor)));
}

// K is half the integral of exp(v t - x cosh t). At s beyond its peak, the exponent has fallen by
// a (e^s - 1 - s) + b (e^-s - 1 + s), where a - b = v and 4 a b = x^2. This gives factor K.
fn bessel_k_T(v: T, x: T, factor: T) -> T {
    let w = T(hypot(v, x));
    var logs = array(T(w + v), x, T((w + v) / x));
    var weights = array(T(0.5 * logs[0]), T(0.5 * x / logs[2]));
    for (var i = p.zero; i < 3u; i++) {
        logs[i] = T(log(logs[i]));
    }
    let peak = T(select(logs[2], logs[0] - logs[1], !isfinite(logs[2])));
    let height = T(fma(v, peak, -w));
    let step = T(0.55 / root(w + 8));
    // A tiny b underflows, so its exponential takes its logarithm in.
    var shifts = array(T(logs[0] - {{ log_two }}), T(logs[1] - peak - {{ log_two }}));
    var sum = T(1);
    var stride = step;
    var count = T(0);
    for (var turn = p.zero; turn < 1024u && T(height > -800); turn++) {
        count = T(count + 1);
        var s = T(count * stride);
        var term = T(0);
        for (var i = p.zero; i < 3u; i++) {
            let is_out = i < 2u && T(s > 30);
            let power = T(expm1(select(select(s, shifts[i % 2u] + s, is_out), term, bool(i == 2u))));
            let fall = T(select(weights[i % 2u], 1, is_out) * (power - select(s, -1, is_out)));
            term = T(select(term - fall + select(0, weights[i % 2u] * (s + 1), is_out), power + 1, bool(i == 2u)));
            s = T(-s);
        }
        sum = T(sum + term);
        if !T(term > 0) {
            if signbit_T(stride) {
                break;
            }
            stride = T(-step);
            count = T(0);
        }
    }
    return T(times_exp(0.5 * step * sum * factor, height));
}

fn kv_T(v: T, x: T) -> T {
    if T(!is_built_order(v) || isnan(x) || is_negative(x)) {
        return nan_T();
    }
    if T(iszero(x) || isinf(x)) {
        return T(select(0, highest(), iszero(x)));
    }
    // For a small order and a tiny x the integrand is too wide. But below `edge`, K is a sum of
    // x^v and x^-v, which its value and its slope at `edge` determine.
    {% set edge = 2.0 ** -32 %}
    let order = abs_T(v);
    let is_tiny = T(x < {{ edge }} && order < 0.5);
    var values = array(order, T(1 - order));
    for (var i = p.zero; i < select(1u, 2u, is_tiny); i++) {
        values[i] = T(bessel_k(values[i], select(x, {{ edge }}, is_tiny), 1));
    }
    if !is_tiny {
        return values[0];
    }
    let distance = T({{ -32 * log_two }} - log(x));
    let growth = T(order * distance);
    let slope = T({{ edge }} * values[1] * distance);
    return T(fma(values[0], exp(growth), slope * select(sinh(growth) / growth, 1, growth < 1e-9)));
}

// Y_v(x) from J and its derivative there, by Steed's continued fraction for H' / H = re + i im.
// The second result is Y_(v + 1)(x).
fn bessel_y_T(v: T, x: T, j: T, next: T, turns: u32) -> array<T, 2> {
    var re = T(0);
    var im = T(0);
    for (var turn = turns; turn > 0u; turn--) {
        let k = cast_u32_T(turn);
        re = T(fma(2, x, re));
        im = T(fma(2, k, im));
        let quotient = T((fence(k - 0.5) - v) * (fence(k - 0.5) + v) / fma(re, re, im * im));
        re = T(re * quotient);
        im = T(-im * quotient);
    }
    let slope = T((v + 0.5 + im) / x);
    let rate = T(1 + re / x);
    let y = T(fma(-slope, j, next) / rate);
    return array(y, T(fma(slope, y, -rate * j)));
}

// I, for v >= 0 and x >= 2.
fn debye_i_T(v: T, x: T) -> T {
    let raised = select(0u, 40u, T(v < 40 && x < 40));
    var order = T(v + cast_u32_T(raised));
    var values = array(T(0), T(0));
    for (var i = p.zero; i < select(1u, 2u, raised > 0u); i++) {
        let n = T(order + cast_u32_T(i));
        let w = T(select(root(fma(n, n, x * x)), x, x > 1e15));
        let inverse = T(1 / w);
        let square = T(inverse * inverse);
        let sums = debye_sums_T(T(n * n * square), square);
        let factor = T(fma(sums[1], inverse, sums[0]) * {{ (2 * pi) ** -0.5 }} / root(w));
        values[i] = T(times_exp(factor, fma(-n, log((n + w) / x), w)));
    }
    for (var k = raised; k > 0u; k--) {
        values = array(T(fma(2 * order / x, values[0], values[1])), values[0]);
        order = T(order - 1);
    }
    return values[0];
}

// J, for x >= 2. `turn` is exp(i pi |v|), by which a negative order mixes J and Y.
fn debye_j_T(given: T, x: T, turn: C) -> T {
    let v = abs_T(given);
    let reflects = is_negative_T(given);
    var raised = 0u;
    var order = v;
    for (var tries = p.zero; tries < 256u; tries++) {
        let square = T(abs((order - x) * (order + x)));
        let least = T(select(order, x, x < order));
        if T(x > 1e15 || (square >= 1600 && square * root(square) >= 90 * least * least)) {
            break;
        }
        raised += 16u;
        order = T(v + cast_u32_T(raised));
    }
    let oscillates = T(order < x);

    // Two values start the recurrence. Without one, a negative order takes Y as its second.
    var values = array(T(0), T(0));
    let needs_y = reflects && !oscillates;
    for (var i = p.zero; i < select(1u, 2u, raised > 0u || needs_y); i++) {
        let is_y = i == 1u && raised == 0u;
        let n = T(order + select(0, 1, bool(i == 1u && raised > 0u)));
        let w = T(select(root(abs((n - x) * (n + x))), x, x > 1e15));
        let inverse = T(1 / w);
        let square = T(negate_if(inverse * inverse, oscillates));
        let sums = debye_sums_T(T(n * n * square), square);
        let odd = T(sums[1] * inverse);
        let size = T({{ (2 / pi) ** 0.5 }} / root(w));
        if oscillates {
            // The phase is x and a rest, since adding them would round x.
            let turns = T(fence(fma(-4, round_even(0.25 * given), given)) + 0.5);
            var angles = array(x, T(fma(n, atan(n * inverse) - n / (x + w), {{ -pi / 2 }} * turns)));
            var wave = C(sums[0], neg_T(odd));
            for (var k = p.zero; k < 2u; k++) {
                wave = mul_C(wave, sincos_T(angles[k]));
            }
            values[i] = T(size * wave.re);
        } else {
            let exponent = T(fma(-n, log((n + w) / x), w));
            let factor = T(size * select(0.5, turn.im, is_y) * (sums[0] + negate_if(odd, is_y)));
            values[i] = T(times_exp(factor, negate_if(exponent, is_y)));
        }
    }
    if raised == 0u {
        return T(select(values[0], fma(turn.re, values[0], values[1]), needs_y));
    }

    // Y needs J at an order below x, and is then stable upwards.
    let beyond = select(0u, cast_T_u32(T(abs(v - x))) + 1u, reflects && T(v > x));
    var first = T(0);
    for (var part = p.zero; part < select(1u, 3u, reflects); part++) {
        if part == 2u {
            let y = bessel_y_T(order, x, values[0], values[1], 64u + raised + beyond);
            values = array(y[1], y[0]);
            order = T(order + 1);
        }
        for (var k = select(beyond, raised, part == 0u); k > 0u; k--) {
            values = array(T(fma(2 * order / x, values[0], -values[1])), values[0]);
            order = T(order + select(-1, 1, bool(part == 2u)));
        }
        first = select_T(first, values[0], part == 0u);
    }
    return T(select(first, fma(turn.re, first, -turn.im * values[1]), reflects));
}

// The power series, whose last term is negligible for x < 2 even beside a pole of the gamma function.
fn bessel_series_T(v: T, x: T, modified: bool) -> T {
    let square = T(negate_if(0.25 * x * x, !modified));
    var sum = T(1);
    for (var turn = 20u + p.zero; turn > 0u; turn--) {
        let k = cast_u32_T(turn);
        sum = T(fma(sum, square / (k * fence(v + k)), 1));
    }
    let next = T(fence(v + 1));
    let exponent = T(fma(v, log(x) - {{ log_two }}, -gammaln(next)));
    return T(times_exp(negate_if(sum, gamma_is_negative(next)), exponent));
}

// The series and the expansion are operations of their own, which keeps emulated kernels small.
// Each gives zero where the other serves, so the function is their sum.
fn is_far_T(x: T) -> bool { return isfinite_T(x) && !is_below_T(x, 1); }

// A whole order has a parity, and so takes any sign of itself and of x.
fn with_parity_T(v: T, x: T, modified: bool, value: T) -> T {
    let is_whole = is_integral_T(v);
    let flips = is_negative_T(x) != (!modified && is_negative_T(v));
    let is_undefined = T(!is_built_order(v) || isnan(x) || (is_negative(x) && !is_whole));
    return T(select(negate_if(value, is_whole && is_odd_step(v) && flips), nan(), is_undefined));
}

fn first_kind_near_T(v: T, x: T, modified: bool) -> T {
    if is_far_T(x) {
        return T(0);
    }
    let order = T(select(v, abs(v), is_integral(v)));
    var value = bessel_series_T(order, abs_T(x), modified);
    if iszero_T(x) {
        let pole = T(negate_if(highest(), gamma_is_negative(fence(order + 1))));
        value = T(select(select(0, pole, signbit(order)), 1, iszero(order)));
    }
    return T(with_parity(v, x, modified, select(value, select(0, highest(), modified), isinf(x))));
}

fn iv_near_T(v: T, x: T) -> T { return first_kind_near_T(v, x, true); }
fn jv_near_T(v: T, x: T) -> T { return first_kind_near_T(v, x, false); }

{% macro far(modified) %}
    if !is_far_T(x) {
        return T(0);
    }
    var value = T(0);
    if is_built_order_T(v) {
        let order = T(select(v, abs(v), is_integral(v)));
        let whole = T(round_even(abs(v)));
        let unit = sincos_T(T({{ pi }} * fence(abs(v) - whole)));
        let turn = scaled_C(unit, T(select(1, -1, is_odd_step(whole))));
    {% if modified %}
        value = debye_i_T(abs_T(v), abs_T(x));
        if is_negative_T(order) {
            value = T(value + bessel_k(-order, abs(x), {{ 2 / pi }} * turn.im));
        }
    {% else %}
        value = debye_j_T(order, abs_T(x), turn);
    {% endif %}
    }
    return with_parity_T(v, x, {{ modified | lower }}, value);
{% endmacro %}

fn iv_far_T(v: T, x: T) -> T { {{ far(true) }} }
fn jv_far_T(v: T, x: T) -> T { {{ far(false) }} }

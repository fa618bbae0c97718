// The zeta functions, by the Euler-Maclaurin formula: terms are added one by one until they vanish,
// or vary slowly enough for the rest to be an integral with corrections.
// Types: f64

// B(2k) / (2k)!, for the Bernoulli numbers B.
{% set corrections = [
    1 / 12, -1 / 720, 1 / 30240, -1 / 1209600, 1 / 47900160, -691 / 1307674368000, 1 / 74724249600,
    -3617 / 10670622842880000, 43867 / 5109094217170944000, -174611 / 802857662698291200000,
] %}

// The sum of (q + k)^-s over k >= 0, for q > 0, continued to s >= -1/2.
fn zeta_series_T(s: T, q: T) -> T {
    let exponent = T(1 - s);
    var sum = T(0);
    var base = q;
    var term: T;
    var power: T;
    for (var turn = p.zero; turn < 64u; turn++) {
        power = T(exp(exponent * log(base)));
        term = T(power / base);
        if T(base >= s + 15) {
            break;
        }
        if T(s > 8 && term <= sum * {{ 2.0 ** -58 }}) {
            return sum;
        }
        sum = T(sum + term);
        base = T(base + 1);
    }

    var factors = array({% for each in corrections %}T({{ each }}), {% endfor %});
    var derivative = term;
    var order = s;
    sum = T(fma(term, 0.5, sum));
    for (var k = p.zero; k < {{ 2 * corrections | length }}u; k++) {
        derivative = T(derivative * (order / base));
        order = T(order + 1);
        sum = T(fma(derivative, select(0, factors[k / 2u], bool(k % 2u == 0u)), sum));
    }
    return T(sum - power / exponent);
}

fn is_whole_number_T(x: T) -> bool { return T(round_down(x) == x); }

fn hurwitz_zeta_T(s: T, q: T) -> T {
    if T(isnan(s) || s < 1) {
        return nan_T();
    }
    let negative = T(signbit(q) || iszero(q));
    if T(s == 1 || (negative && !isnan(q) && is_whole_number(q))) {
        return highest_T();
    }
    if T(isnan(q) || (negative && !is_whole_number(s))) {
        return nan_T();
    }
    if isinf_T(q) {
        return T(0);
    }

    // The terms with a negative base are the difference of two more series.
    let below = T(round_down(q));
    var starts = array(T(select(q, q - below, negative)), T(fence(below + 1) - q), T(1 - q));
    let odd = T(!is_whole_number(0.5 * s));
    let finite = T(select(s, 1e300, s > 1e300));
    var sum = T(0);
    for (var part = p.zero; part < select(1u, 3u, negative); part++) {
        let series = zeta_series_T(finite, starts[part]);
        sum = T(sum + negate_if_T(series, part == select(2u, 1u, odd)));
    }
    return sum;
}

// zeta(s) = 2 (2 pi)^(s - 1) sin(pi s / 2) gamma(1 - s) zeta(1 - s)
fn riemann_zeta_T(s: T) -> T {
    if T(!isfinite(s) || s == 1) {
        return T(select(select(highest(), 1, isinf(s)), nan(), signbit(s) || isnan(s)));
    }
    let reflected = T(s < -0.5);
    let mirror = T(1 - s);
    let series = T(zeta_series(select(s, mirror, reflected), 1));
    if !reflected {
        return series;
    }
    let turn = T(fence(0.5 * s - 2 * round_even(0.25 * s)));
    let folded = T(select(turn, copysign(1, turn) - turn, abs(turn) > 0.5));
    let half = T(exp(0.5 * fma(mirror, -1.8378770664093456, gammaln_positive(mirror))));
    return T(select(fence(2 * sine_of_turn(folded) * series * half) * half, 0, iszero(folded)));
}

// (-1)^(n + 1) n!, the factor between a zeta function and the nth derivative of psi.
fn signed_factorial_T(n: T) -> T {
    if T(isnan(n) || is_negative(n) || !is_whole_number(n)) {
        return nan_T();
    }
    var product = T(1);
    for (var k = min(cast_T_u32(n), 171u); k > 1u; k--) {
        product = T(product * cast_u32_T(k));
    }
    return negate_if_T(product, T(is_whole_number(0.5 * n)));
}

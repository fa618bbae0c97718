// Comparing, scaling and dividing by the elements of a matrix that is being factored.
// Types: float, complex
{% set shift = R.info.nmant % 32 %}
{% set bias = R.info.maxexp - 1 %}

// A word that grows with the magnitude of x, or of its larger part. NaN gives the largest.
fn size_word_T(x: T) -> u32 {
    return max(high_word_R(real_T(x)) << 1u, high_word_R(imag_T(x)) << 1u);
}

// Whether x is zero or subnormal, and so has no reciprocal.
fn vanishes_T(x: T) -> bool { return size_word_T(x) < {{ 2 ** (shift + 1) }}u; }

fn word_exponent_T(word: u32) -> i32 { return i32(word >> {{ shift + 1 }}u) - {{ bias }}; }

// The exponent by which elimination scales a column, from its largest size word. It is zero unless
// the column is extreme, since scaling down may lose small elements.
fn balancing_shift_T(word: u32) -> i32 {
    let exponent = word_exponent_T(word);
    return clamp(exponent, {{ -(bias // 4) }}, {{ bias - 16 }}) - exponent;
}

// The same for row and column of a Hermitian matrix, from their diagonal element.
fn symmetric_shift_T(x: T) -> i32 { return balancing_shift_T(size_word_R(real_T(x))) >> 1u; }

// The largest bid is for the largest element, to 11 bits or more, and among equals from the first bidder.
// A bid is never zero, and there are at most 512 bidders.
fn pivot_bid_T(x: T, bidder: u32) -> u32 { return rebid_T(size_word_T(x), bidder); }
fn rebid_T(bid: u32, bidder: u32) -> u32 { return (bid | 1023u) - bidder; }
fn bidder_T(bid: u32) -> u32 { return ~bid & 1023u; }

// x * 2^exponent, for the exponent of a normal number. Exact for subnormal x on every adapter.
fn magnified_T(x: T, exponent: i32) -> T {
{% if T.kind == "c" %}
    return T(magnified_R(x.re, exponent), magnified_R(x.im, exponent));
{% elif T.native %}
    let factor = power_of_two_T(exponent);
    let lifted = with_high_word_T(x, high_word_T(x) | {{ 2 ** shift }}u);
    let lift = T(copysign({{ R.info.smallest_normal | float }}, x));
    return T(select(x * factor, fence(lifted * factor) - fence(lift * factor), vanishes(x)));
{% else %}
    return shifted_T(x, exponent);
{% endif %}
}

// The inverse of `magnified`. A subnormal result is rounded, never flushed.
fn diminished_T(x: T, exponent: i32) -> T {
{% if T.kind == "c" %}
    return T(diminished_R(x.re, exponent), diminished_R(x.im, exponent));
{% elif T.native %}
    let factor = power_of_two_T(-exponent);
    let least = power_of_two_T(max(exponent, 0) + {{ 1 - bias }});
    let lifted = T(fence(fence(abs(x) + least) * factor));
    let small = with_high_word_T(lifted, high_word_T(lifted) - {{ 2 ** shift }}u);
    return T(select(x * factor, copysign(small, x), bool((exponent >= 0) & T(abs(x) < least))));
{% else %}
    return shifted_T(x, -exponent);
{% endif %}
}

// The root of a positive normal number and its reciprocal, each within about an ULP.
struct Roots_T { root: T, inverse: T }

// Cholesky's pivot, which may be any number, and its root.
struct Diagonal_T { pivot: Pivot_T, root: T }

{% if T.name == "f64" and T.native and FUSED_FMA %}
// The adapter's root and quotient are two long routines in a row, and a whole workgroup often waits
// for them. This refines an estimate in float32 by Newton's method instead.
fn roots_T(x: T) -> Roots_T {
    let half = exponent_T(x) >> 1u;
    let near = with_high_word_T(x, high_word_T(x) - (u32(half) << {{ shift + 1 }}u));
    var inverse = f64(inverseSqrt(f32(near)));
    {% for _ in range(2) %}
    inverse = T(fma(inverse, fma(-0.5 * near * inverse, inverse, 0.5), inverse));
    {% endfor %}
    let first = T(fence(near * inverse));
    let root = T(fma(residual(near, first, first), 0.5 * inverse, first));
    return Roots_T(T(root * power_of_two_T(half)), T(inverse * power_of_two_T(-half)));
}

fn diagonal_of_T(square: T) -> Diagonal_T {
    let roots = roots_T(square);
    let pivot = Pivot_T(square, T(roots.inverse * roots.inverse));
    return Diagonal_T(pivot, T(select(square, roots.root, isfinite(square))));
}
{% else %}
fn roots_T(x: T) -> Roots_T {
    let root = root_T(x);
    return Roots_T(root, T(1 / root));
}

fn diagonal_of_T(square: T) -> Diagonal_T { return Diagonal_T(pivot_T(square), sqrt_T(square)); }
{% endif %}

// Many quotients share a pivot. One that vanishes gives quotients of zero.
struct Pivot_T { value: T, inverse: T }

fn pivot_T(x: T) -> Pivot_T { return Pivot_T(x, T(select(1 / x, 0, vanishes(x)))); }

// x / pivot. An exact quotient comes out exactly, so that equal rows cancel.
fn over_pivot_T(x: T, pivot: Pivot_T) -> T {
{% if T.kind == "f" and not FUSED_FMA %}
    return T(select(x / pivot.value, 0, vanishes(pivot.value)));
{% else %}
    let first = T(fence(x * pivot.inverse));
    let second = T(fma(fma(-first, pivot.value, x), pivot.inverse, first));
    let quotient = T(select(first, second, isfinite(second)));
    return T({{ "select(quotient, 1, x == pivot.value)" if T.kind == "c" else "quotient" }});
{% endif %}
}

fn over_real_pivot_T(x: T, pivot: Pivot_R) -> T {
{% if T.kind == "c" %}
    return T(over_pivot_R(x.re, pivot), over_pivot_R(x.im, pivot));
{% else %}
    return over_pivot_T(x, pivot);
{% endif %}
}

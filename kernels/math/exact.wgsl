// Sums and products with their rounding errors (Knuth, Dekker), for operands of moderate size.
// Types: float

// The unevaluated sum of a number and a much smaller one.
struct Pair_T { high: T, low: T }

fn two_sum_T(a: T, b: T) -> Pair_T {
{% if T.native %}
    let sum = fenced_add_T(a, b);
    let from_b = fenced_sub_T(sum, a);
    return Pair_T(sum, T(fenced_sub(a, fenced_sub(sum, from_b)) + fenced_sub(b, from_b)));
{% else %}
    let swap = exponent_T(a) < exponent_T(b);
    return fast_two_sum_T(select_T(a, b, swap), select_T(b, a, swap));
{% endif %}
}

// For an a with at least b's exponent, or a = 0.
fn fast_two_sum_T(a: T, b: T) -> Pair_T {
    let sum = fenced_add_T(a, b);
    return Pair_T(sum, T(fenced_sub(b, fenced_sub(sum, a))));
}

{% if FUSED_FMA or not T.native %}
fn two_product_T(a: T, b: T) -> Pair_T {
    let product = fenced_mul_T(a, b);
    return Pair_T(product, T(fma(a, b, minus(product))));
}

// c - a * b with one rounding, where the two nearly cancel.
fn residual_T(c: T, a: T, b: T) -> T { return T(fenced_fma(minus(a), b, c)); }
{% else %}
// Two numbers of half the precision, so that their products are exact.
fn halves_T(x: T) -> Pair_T {
    {% set unit = 2 ** (T.info.nmant // 2 + 1) %}
    let high = from_bits_T(U((to_bits_T(x) + {{ unit // 2 }}) & {{ 2 ** T.bits - unit }}));
    return Pair_T(high, T(fence(x - high)));
}

fn two_product_T(a: T, b: T) -> Pair_T {
    let x = halves_T(a);
    let y = halves_T(b);
    let product = T(fence(a * b));
    let first = T(fence(x.high * y.high - product));
    return Pair_T(product, T(fence(fence(first + x.high * y.low) + x.low * y.high) + x.low * y.low));
}

fn residual_T(c: T, a: T, b: T) -> T {
    let product = two_product_T(a, b);
    return T(fenced_sub(fenced_sub(c, product.high), product.low));
}
{% endif %}

// The product of each matrix's pivots over that of its scales, a thread to a matrix.
//
// The exponent is kept apart, so only the result can overflow. With `logarithm`, the result is
// its sign and the logarithm of its magnitude.

// An exponent near that of x, whose negative also gives a normal number.
fn rough_exponent(x: T) -> i32 {
    return clamp(word_exponent_T(size_word_T(x)), {{ R.info.minexp }}, {{ -R.info.minexp }});
}

fn run(group: u32, thread: u32) {
    let matrix = group * THREADS + thread;
    if matrix >= p.count {
        return;
    }
    var fraction = T(1);
    var exponent = 0;
    var singular = false;
    for (var at = matrix * p.size; at < (matrix + 1u) * p.size; at++) {
        let pivot = load_pivots(at);
        let of_pivot = rough_exponent(pivot);
        let product = T(fraction * fence(scaled_T(pivot, power_of_two_R(-of_pivot))));
        let of_product = rough_exponent(product);
        fraction = scaled_T(product, power_of_two_R(-of_product));
        exponent += of_pivot + of_product - exponent_R(load_scales(at));
        singular |= vanishes_T(pivot);
    }
{% if logarithm %}
    let scale = R(cast_i32_R(exponent) * 0.6931471805599453);
    store_result(matrix, T(select(sign(fraction), 0, singular)));
    store_logarithm(matrix, R(select(log(abs_T(fraction)) + scale, lowest(), singular)));
{% elif T.kind == "c" %}
    let result = T(ldexp_R(fraction.re, exponent), ldexp_R(fraction.im, exponent));
    store_result(matrix, T(select(result, 0, singular)));
{% else %}
    store_result(matrix, T(select(ldexp_T(fraction, exponent), 0, singular)));
{% endif %}
}

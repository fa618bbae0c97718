// Complex numbers, with the textbook arithmetic. The guarded forms are in math/.
// Types: complex

struct T { re: R, im: R }

{% if T.size == 8 %}
fn decode_T(words: vec2<u32>) -> T { return T(decode_R(words.x), decode_R(words.y)); }
fn encode_T(z: T) -> vec2<u32> { return vec2(encode_R(z.re), encode_R(z.im)); }
{% else %}
fn decode_T(words: vec4<u32>) -> T { return T(decode_R(words.xy), decode_R(words.zw)); }
fn encode_T(z: T) -> vec4<u32> { return vec4(encode_R(z.re), encode_R(z.im)); }
{% endif %}

fn fence_T(z: T) -> T { return T(fence(z.re), fence(z.im)); }
fn select_T(if_false: T, if_true: T, condition: bool) -> T {
    return T(select(if_false.re, if_true.re, condition), select(if_false.im, if_true.im, condition));
}

fn real_T(z: T) -> R { return z.re; }
fn imag_T(z: T) -> R { return z.im; }
fn conj_T(z: T) -> T { return T(z.re, -z.im); }
fn abs2_T(z: T) -> R { return R(fma(z.re, z.re, z.im * z.im)); }
fn scaled_T(z: T, factor: R) -> T { return T(z.re * factor, z.im * factor); }

fn neg_T(z: T) -> T { return T(-z.re, -z.im); }
fn add_T(a: T, b: T) -> T { return T(a.re + b.re, a.im + b.im); }
fn sub_T(a: T, b: T) -> T { return T(a.re - b.re, a.im - b.im); }
fn mul_T(a: T, b: T) -> T { return T(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re); }
fn fma_T(a: T, b: T, c: T) -> T {
    return T(
        fma(a.re, b.re, fma(minus(a.im), b.im, c.re)),
        fma(a.re, b.im, fma(a.im, b.re, c.im)),
    );
}

// Smith's method, which does not square the divisor.
fn div_T(a: T, b: T) -> T {
    let turned = R(abs(b.re) < abs(b.im));
    let top = select_T(a, T(a.im, -a.re), turned);
    let bottom = select_T(b, T(b.im, -b.re), turned);
    let slope = R(bottom.im / bottom.re);
    let size = R(fma(bottom.im, slope, bottom.re));
    return T(fma(top.im, slope, top.re) / size, fma(-top.re, slope, top.im) / size);
}

fn eq_T(a: T, b: T) -> bool { return R(a.re == b.re && a.im == b.im); }
fn isnan_T(z: T) -> bool { return R(isnan(z.re) || isnan(z.im)); }
fn isinf_T(z: T) -> bool { return R(isinf(z.re) || isinf(z.im)); }
fn isfinite_T(z: T) -> bool { return R(isfinite(z.re) && isfinite(z.im)); }
fn iszero_T(z: T) -> bool { return R(iszero(z.re) && iszero(z.im)); }

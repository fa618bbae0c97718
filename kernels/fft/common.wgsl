// What the transform's kernels share. They all compute the forward transform: the inverse is the
// same between two conjugations, which `sign` switches on.

{% if R.native %}
fn times_root(z: T, w: T) -> T {
    return T(z * w);
}

{% else %}
fn times_root(z: T, w: T) -> T {
    let key = block_key(z);
    if key >= SOFT_INFINITY {
        return T(z * w);
    }
    return block_rounded(block_turned(z, w, block_scale(key)), block_scale(key));
}

{% endif %}
// exp(-2 pi i exponent / n), from a table of the low bits' roots followed by the high bits'.
fn root(exponent: u32) -> T {
{% if not R.native %}
    if exponent < {{ low_roots }}u {
        return load_roots(exponent);
    }
{% endif %}
    return times_root(load_roots(exponent % {{ low_roots }}u), load_roots({{ low_roots }}u + exponent / {{ low_roots }}u));
}

{% if R.native %}
fn directed(z: T) -> T {
    return T(z.re, z.im * scalar_sign());
}

fn finished(z: T) -> T {
    return T(z.re * scalar_scale(), z.im * (scalar_scale() * scalar_sign()));
}
{% else %}
fn directed(z: T) -> T {
    return select_T(z, conj_T(z), signbit_R(scalar_sign()));
}

fn finished(z: T) -> T {
    if R(scalar_scale() == 1) {
        return directed(z);
    }
    return directed(scaled_T(z, scalar_scale()));
}
{% endif %}

// n real values are transformed as n / 2 complex ones. From that spectrum's terms k and n / 2 - k,
// and the k-th of n roots, this gives twice the real signal's same terms. It also leads back.
fn twist(term: T, mirror: T, root: T) -> array<T, 2> {
    let even = T(term.re + mirror.re, term.im - mirror.im);
    let odd = times_root(T(term.im + mirror.im, mirror.re - term.re), root);
    return array(T(even + odd), T(even.re - odd.re, odd.im - even.im));
}

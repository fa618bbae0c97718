// What the transform's kernels share. They all compute the forward transform: the inverse is the
// same between two conjugations, which `sign` switches on.

// exp(-2 pi i exponent / n), from a table of the low bits' roots followed by the high bits'.
fn root(exponent: u32) -> T {
    return T(load_roots(exponent % {{ low_roots }}u) * load_roots({{ low_roots }}u + exponent / {{ low_roots }}u));
}

fn directed(z: T) -> T {
    return T(z.re, z.im * scalar_sign());
}

fn finished(z: T) -> T {
    return T(z.re * scalar_scale(), z.im * (scalar_scale() * scalar_sign()));
}

// n real values are transformed as n / 2 complex ones. From that spectrum's terms k and n / 2 - k,
// and the k-th of n roots, this gives twice the real signal's same terms. It also leads back.
fn twist(term: T, mirror: T, root: T) -> array<T, 2> {
    let even = T(term.re + mirror.re, term.im - mirror.im);
    let odd = mul_T(T(term.im + mirror.im, mirror.re - term.re), root);
    return array(T(even + odd), T(even.re - odd.re, odd.im - even.im));
}

// A table of roots of unity: exp(-2 pi i e / n), where e is `index * step`, or the index squared.
//
// The angle is reduced to the first octant in integers, so that no accuracy is lost to a large n.
// It is computed in R, which may be more precise than the table's T.

fn add_modulo(a: u32, b: u32) -> u32 {
    return select(a + b, a - (p.n - b), a >= p.n - b);
}

fn square_modulo(a: u32) -> u32 {
    var square = 0u;
    for (var bit = 1u << 31u; bit != 0u; bit >>= 1u) {
        square = add_modulo(add_modulo(square, square), select(0u, a, (a & bit) != 0u));
    }
    return square;
}

fn root(exponent: u32) -> C {
    let halves = 2u * min(exponent, p.n - exponent);
    let quarters = 2u * min(halves, p.n - halves);
    let reduced = min(quarters, p.n - quarters);
    var z = sincospi_R(R(0.5 * cast_u32_R(u32(reduced)) / cast_u32_R(u32(p.n))));
    z = select_C(z, C(z.im, z.re), reduced != quarters);
    z = select_C(z, C(0 - z.re, z.im), halves > p.n - halves);
    return select_C(C(z.re, 0 - z.im), z, exponent > p.n - exponent);
}

fn run(group: u32, thread: u32) {
    let index = group * THREADS + thread;
    if index < p.count {
        var exponent = index * p.step % p.n;
        if p.squared != 0u {
            exponent = square_modulo(exponent);
        }
        store_table(index, cast_C_T(root(exponent)));
    }
}

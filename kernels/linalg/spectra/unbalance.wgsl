// Undoes the scaling of `balance.wgsl` on eigenvectors, in place, with a thread for each. As in
// LAPACK, a vector ends with unit length and with its largest element real.
{% include "linalg/spectra/common.wgsl" %}

fn run(group: u32, thread: u32) {
    let item = group * THREADS + thread;
    if item >= p.count * p.n {
        return;
    }
    let first = item / p.n * p.n;
    let column = first * p.n + item % p.n;
    var top = -0x10000000;
    for (var i = 0u; i < p.n; i++) {
        let magnitude = magnitude_of(load_v(column + i * p.n));
        if magnitude > 0u {
            top = max(top, exponent_of(magnitude) + load_moves(2u * (first + i) + 1u));
        }
    }
    var square = R(0);
    var peak = T(0);
    var peak_row = 0u;
    for (var i = 0u; i < p.n; i++) {
        let old = load_v(column + i * p.n);
        let shift = load_moves(2u * (first + i) + 1u) - top;
        let x = select_T(T(0), rescaled_element(old, shift), magnitude_of(old) > 0u);
        store_v(column + i * p.n, x);
        square = R(square + abs2_T(x));
        if R(abs2_T(peak) < abs2_T(x)) {
            peak = x;
            peak_row = i;
        }
    }
    let factor = scaled_T(conj_T(peak), R(1 / root(square * abs2_T(peak))));
    for (var i = 0u; i < p.n; i++) {
        let x = T(load_v(column + i * p.n) * factor);
        store_v(column + i * p.n, select_T(x, cast_R_T(x.re), i == peak_row));
    }
}

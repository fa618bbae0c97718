// Upsamples, filters and downsamples the rows of a row-major array.
//
// A thread makes one result, from every `up`-th tap, since the others would meet inserted zeros.
// Neighbouring threads read neighbouring samples and taps, so the cache serves most loads.

fn run(group: u32, thread: u32) {
    let index = group * THREADS + thread;
    if index >= p.size {
        return;
    }
    // The position in the upsampled row may not fit 32 bits, so whole periods are counted apart.
    let m = index % p.count;
    let within = m % p.up * p.down + p.phase;
    let newest = i32(p.newest + m / p.up * p.down + within / p.up);
    let phase = within % p.up;
    let first = max(newest + 1 - i32(p.length), 0);
    let stop = min(newest + 1, i32((p.taps + p.up - 1u - phase) / p.up));

    var sample = index / p.count * p.length + u32(newest - first);
    var tap = (phase + u32(first) * p.up) * p.step;
    var total = T(0);
    for (var n = first; n < stop; n++) {
        let value = load_x(sample);
        let weight = load_h(tap);
        total = T(fma(value, weight, total));
        sample -= 1u;
        tap += p.up * p.step;
    }
    store_out(index, total);
}

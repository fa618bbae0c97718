// Between the spectrum of n real values and that of the same values as n / 2 complex ones, for lines
// too long for a pass to do it. A thread takes the terms k and n / 2 - k.
{% include "fft/common.wgsl" %}


fn run(group: u32, thread: u32) {
    let index = group * THREADS + thread;
    if index >= p.count {
        return;
    }
    let k = items_k(index);
    let source = items_x(index);
    let destination = items_y(index);
    // The real signal's spectrum has a term n / 2. The other starts again there.
    let wraps = k == 0u && p.inverse == 0u;
    let short = k == 0u && p.inverse != 0u;
    let distance = p.half - 2u * k;

    var term = directed(load_x(source));
    var mirror = directed(load_x(source + select(distance, 0u, wraps) * p.x_step));
    if short {
        term.im = R(0);
        mirror.im = R(0);
    }
    let pair = twist(term, mirror, root(k));
    store_y(destination, finished(pair[0]));
    if distance != 0u && !short {
        store_y(destination + distance * p.y_step, finished(pair[1]));
    }
}

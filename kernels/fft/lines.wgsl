// How one pass reads its lines of `x` and writes those of `y`. The forms are listed in plan.py.
{% include "fft/common.wgsl" %}


// Term k of the line that starts at `start`. Only the twisted form looks at `root`.
fn fetch(start: u32, k: u32, length: u32, root: T) -> T {
    let at = start + k * p.x_step;
{% if load == "plain" %}
    return directed(cast_X_T(load_x(at)));
{% elif load == "pairs" %}
    return T(load_x(at), load_x(at + p.x_gap));
{% elif load == "twisted" %}
    var term = directed(load_x(at));
    var mirror = directed(load_x(start + (length - k) * p.x_step));
    if k == 0u {
        term.im = R(0);
        mirror.im = R(0);
    }
    return twist(term, mirror, root);
{% elif load == "half" %}
    let z = directed(load_x(start + min(k, length - k) * p.x_step));
    return T(z.re, select(select(z.im, -z.im, bool(2u * k > length)), 0, bool(k == 0u)));
{% endif %}
}

fn emit(start: u32, k: u32, length: u32, value: T) {
    let at = start + k * p.y_step;
    let z = finished(value);
{% if store == "pairs" %}
    store_y(at, z.re);
    store_y(at + p.y_gap, z.im);
{% elif store == "half" %}
    if 2u * k < length {
        store_y(at, z);
    }
{% else %}
    store_y(at, cast_T_Y(z));
{% endif %}
}

// The twisted form has one term more than the line.
fn emit_twisted(start: u32, k: u32, length: u32, term: T, mirror: T, root: T) {
    emit(start, k, length, twist(term, mirror, root));
    if k == 0u {
        emit(start, length, length, T(2 * (term.re - term.im), 0));
    }
}

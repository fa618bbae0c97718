// How one pass reads its lines and writes those of `y`. The forms are listed in plan.py.
//
// The source is an elementwise expression, often just one array, so a line starts at a position in
// each of its inputs.
{% include "fft/common.wgsl" %}

{% include "expression.wgsl" %}

{% set names = expression.inputs | map(attribute="name") | list %}

alias Start = array<u32, {{ names | length or 1 }}>;

fn start_of(line: u32) -> Start {
    return Start({% for name in names %}lines_{{ name }}(line), {% endfor %});
}

// Element k of a line. Where it holds pairs, `part` chooses within the k-th.
fn element(start: Start, k: u32, part: u32) -> X {
    return compute(
    {% for name in names %}
        load_{{ name }}(start[{{ loop.index0 }}] + k * p.{{ name }}_step{{ " + part * p.%s_gap" % name if load == "pairs" else "" }}),
    {% endfor %}
    ).value0;
}

// Term k of a line. Only the twisted form looks at `root`.
fn fetch(start: Start, k: u32, length: u32, root: T) -> T {
{% if load == "plain" %}
    return directed(cast_X_T(element(start, k, 0u)));
{% elif load == "pairs" %}
    return T(element(start, k, 0u), element(start, k, 1u));
{% elif load == "twisted" %}
    var term = directed(element(start, k, 0u));
    var mirror = directed(element(start, length - k, 0u));
    if k == 0u {
        term.im = R(0);
        mirror.im = R(0);
    }
    return twist(term, mirror, root)[0];
{% elif load == "half" %}
    let z = directed(element(start, min(k, length - k), 0u));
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

// Writes the terms k and `length - k` of the twisted form, for a k of at most half the length.
fn emit_twisted(start: u32, k: u32, length: u32, term: T, mirror: T, root: T) {
    let pair = twist(term, mirror, root);
    emit(start, k, length, pair[0]);
    emit(start, length - k, length, pair[1]);
}

// A filter along the middle axis of a row-major (outer, length, inner) array.
//
// A thread makes a block of consecutive results. It slides two blocks of the line through its
// registers, so that one load serves all of them.

{% include "image/boundary.wgsl" %}

fn fetch(line: u32, index: i32) -> T {
    let at = folded(index, p.length);
    return select_T(load_x(line + u32(max(at, 0)) * p.inner), scalar_cval(), at < 0);
}

{% if kind == "paired" %}
fn filtered(line: u32, start: i32) -> array<T, 1> {
    let last = p.taps - 1u;
    var even = last % 2u == 0u;
    var odd = even;
    for (var tap = 0u; tap < last / 2u; tap++) {
        let left = load_weights(tap * p.step);
        let right = load_weights((last - tap) * p.step);
        even = and_bool(even, T(equal(left, right)));
        odd = and_bool(odd, T(equal(left, -right)));
    }
    let count = select(last, last / 2u, even | odd);
    var sum = T(fence(fetch(line, start + i32(count)) * load_weights(count * p.step)));
    for (var tap = 0u; tap < count; tap++) {
        var value = fetch(line, start + i32(tap));
        if even | odd {
            let opposite = fetch(line, start + i32(last - tap));
            value = T(fence(value + select(-opposite, opposite, even)));
        }
        sum = T(fence(sum + fence(value * load_weights(tap * p.step))));
    }
    return array<T, 1>(sum);
}
{% else %}
fn fetch_block(line: u32, start: i32) -> array<T, {{ items }}> {
    if start >= 0 && start + {{ items }} <= i32(p.length) {
        let at = line + u32(start) * p.inner;
        return array<T, {{ items }}>({% for n in range(items) %}load_x(at + {{ n }}u * p.inner), {% endfor %});
    }
    return array<T, {{ items }}>({% for n in range(items) %}fetch(line, start + {{ n }}), {% endfor %});
}

fn filtered(line: u32, start: i32) -> array<T, {{ items }}> {
    var near = fetch_block(line, start);
    {% for n in range(items) %}
    var total{{ n }} = {{ "T(0)" if kind == "sum" else "near[%d]" % n }};
    {% endfor %}
    for (var tap = 0u; tap < p.taps; tap += {{ items }}u) {
        let far = fetch_block(line, start + i32(tap) + {{ items }});
    {% for shift in range(items) %}
        if tap + {{ shift }}u < p.taps {
        {% if kind == "sum" %}
            let weight = load_weights((tap + {{ shift }}u) * p.step);
        {% endif %}
        {% for n in range(items) %}
            {% set value = "%s[%d]" % ("near" if n + shift < items else "far", (n + shift) % items) %}
            {% if kind == "sum" %}
            total{{ n }} = T(fma({{ value }}, weight, total{{ n }}));
            {% else %}
            total{{ n }} = T({{ kind }}imum(total{{ n }}, {{ value }}));
            {% endif %}
        {% endfor %}
        }
    {% endfor %}
        near = far;
    }
    return array<T, {{ items }}>({% for n in range(items) %}total{{ n }}, {% endfor %});
}
{% endif %}

fn run(group: u32, thread: u32) {
    let index = group * THREADS + thread;
    if index >= p.count {
        return;
    }
    let block = index / p.inner;
    let first = block % p.blocks * {{ items }}u;
    let line = block / p.blocks * p.length * p.inner + index % p.inner;
    let results = filtered(line, i32(first - p.before));
{% for n in range(items) %}
    if first + {{ n }}u < p.length {
        store_out(line + (first + {{ n }}u) * p.inner, results[{{ n }}]);
    }
{% endfor %}
}

// A B-spline with coefficients of type T, at coordinates of type S. `_core/splines.py` has the rules.

{% include "image/boundary.wgsl" %}
{% set width = pieces | length %}

{# Unrolled, its arrays stay in registers. Otherwise the kernel stays short. #}
{% macro each(name, count) %}
    {% if unrolled %}
    {% for n in range(count) %}
    { let {{ name }} = {{ n }}u; {{ caller() }} }
    {% endfor %}
    {% else %}
    for (var {{ name }} = p.zero; {{ name }} < {{ count }}u; {{ name }}++) { {{ caller() }} }
    {% endif %}
{% endmacro %}

// A coordinate near the axis, a whole number to add to it, and whether it has a value but `cval`.
struct Near {
    at: S,
    shift: i32,
    valid: bool,
}

fn brought_near(at: S, length: u32) -> Near {
    if p.mode == CONSTANT || isnan_S(at) || (isinf_S(at) && p.mode != NEAREST) {
        return Near(S(0), 0, false);
    }
    let end = cast_u32_S(length);
    if p.mode == NEAREST || p.mode == GRID_CONSTANT {
        return Near(S(minimum(maximum(at, -{{ beyond }}), end + {{ beyond }})), 0, true);
    }
    let period = cast_u32_S(select(boundary_period(length), max(length - 1u, 1u), p.mode == WRAP));
    let reflects = p.mode == REFLECT || p.mode == MIRROR;
    let gap = S(select(0, 1, bool(p.mode == REFLECT)));
    let below = S(at < 0);
    var near = S(select(at, -at - gap, below && reflects));
    near = S(near - round_inward(divide(near, period)) * period);
    near = S(minimum(maximum(near, -period), period));
    let back = S(near >= end) || (below && S(near > end - 1 + gap));
    near = S(select(near, period - gap - near, reflects && back));
    return Near(near, select(0, i32(length) - 1, below && p.mode == WRAP), true);
}

// What one axis contributes. An index of -1 stands for `cval`.
struct Taps {
    indices: array<i32, {{ width }}>,
    weights: array<T, {{ width }}>,
    valid: bool,
}

fn taps_at(coordinate: S, length: u32) -> Taps {
    var near = Near(coordinate, 0, true);
    if isnan_S(coordinate) || S(coordinate < 0) || S(coordinate > cast_u32_S(length - 1u)) {
        near = brought_near(coordinate, length);
    }
    let at = S(near.at{{ " + 0.5" if width % 2 else "" }});
    let whole = S(round_down(at));
    let offset = cast_S_T(S(at - whole));
    let first = cast_S_i32(whole) + near.shift - {{ (width - 1) // 2 }};
    var indices = array<i32, {{ width }}>({% for n in range(width) %}first + {{ n }}, {% endfor %});
    if first < 0 || first + {{ width }} > i32(length) {
        {% call each("tap", width) %}indices[tap] = folded(indices[tap], length);{% endcall %}
    }
    var weights: array<T, {{ width }}>;
{% if width <= 2 %}
    weights = array<T, {{ width }}>({{ "T(1)" if width == 1 else "T(1 - offset), offset" }});
{% else %}
    var terms = array<T, {{ width ** 2 }}>({% for piece in pieces %}{% for term in piece %}T({{ term }}), {% endfor %}{% endfor %});
    {% call each("tap", width) %}
        weights[tap] = terms[tap * {{ width }}u + {{ width - 1 }}u];
        {% call each("power", width - 1) %}
        weights[tap] = T(fma(weights[tap], offset, terms[tap * {{ width }}u + {{ width - 2 }}u - power]));
        {% endcall %}
    {% endcall %}
{% endif %}
    return Taps(indices, weights, near.valid);
}

{# Adds the taps of this axis and the later ones to `sum<axis>`. #}
{% macro add_taps(axis) %}
    {% call each("tap", width) %}
        let index = taps[{{ axis }}].indices[tap];
        let weight = taps[{{ axis }}].weights[tap];
        let position{{ axis + 1 }} = position{{ axis }} + u32(max(index, 0)) * p.stride{{ axis }};
        {% if axis + 1 == ndim %}
        let sum{{ axis + 1 }} = load_x(position{{ axis + 1 }});
        {% else %}
        var sum{{ axis + 1 }} = T(0);
        {{ add_taps(axis + 1) }}
        {% endif %}
        let value = select_T(sum{{ axis + 1 }}, scalar_cval(), index < 0);
        sum{{ axis }} = {{ "value" if width == 1 else "T(fma(value, weight, sum%d))" % axis }};
    {% endcall %}
{% endmacro %}

fn spline(position0: u32, point: array<S, {{ ndim }}>) -> T {
    var coordinates = point;
    var lengths = array({% for axis in range(ndim) %}p.length{{ axis }}, {% endfor %});
    var taps: array<Taps, {{ ndim }}>;
    var valid = true;
    {% call each("axis", ndim) %}
        taps[axis] = taps_at(coordinates[axis], lengths[axis]);
        valid = and_bool(valid, taps[axis].valid);
    {% endcall %}
    var sum0 = T(0);
    {{ add_taps(0) }}
    return select_T(scalar_cval(), sum0, valid);
}

fn run(group: u32, thread: u32) {
    let first = group * {{ items }}u * THREADS + thread;
{% for n in range(items) %}
    let index{{ n }} = min(first + {{ n }}u * THREADS, p.size - 1u);
    let point{{ n }} = array<S, {{ ndim }}>({% for axis in range(ndim) %}load_at{{ axis }}(point_at{{ axis }}(index{{ n }})), {% endfor %});
{% endfor %}
{% for n in range(items) %}
    let value{{ n }} = spline(point_x(index{{ n }}), point{{ n }});
{% endfor %}
{% for n in range(items) %}
    if first + {{ n }}u * THREADS < p.size {
        store_out(index{{ n }}, value{{ n }});
    }
{% endfor %}
}

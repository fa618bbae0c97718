// The elementwise loop. A thread computes `lanes` elements, which the plan arranges in one of
// these ways:
//
//   row          neighbours along the last axis, found with one division for each axis
//   flat         neighbours in row-major order, which may cross the end of a row
//   interleaved  a workgroup's width apart, when the output cannot be written in vectors
//   tile         within 32 x 32 of the last two axes, to read a transposed input in whole lines
//
// An operand is a whole "vector", the "same" element for all lanes, or found for "each" lane.
// Lanes past the end may load garbage, but store nothing.

{% include "expression.wgsl" %}

{% set last = rank - 1 %}

struct Place {
    live: bool,
    index: u32,
    axes: array<u32, {{ rank }}>,
}

fn find_place(group: u32, thread: u32, lane: u32) -> Place {
    var place: Place;
{% if arrangement == "tile" %}
    let across = (p.size{{ last }} + 31u) / 32u;
    let down = (p.size{{ last - 1 }} + 31u) / 32u;
    let row = group / across % down * 32u + thread / 8u;
    let column = group % across * 32u
        + {{ "thread % 8u * 4u + lane" if vectors else "thread % 8u + 8u * lane" }};
    place.live = row < p.size{{ last - 1 }} && column < p.size{{ last }};
    place.axes[{{ last - 1 }}] = row;
    place.axes[{{ last }}] = column;
    var rest = group / across / down;
{% elif arrangement == "interleaved" %}
    place.index = (group * {{ lanes }}u + lane) * THREADS + thread;
    place.live = place.index < p.size;
    var rest = place.index;
{% else %}
    let first = (group * THREADS + thread) * {{ lanes }}u;
    place.index = first + lane;
    place.live = place.index < p.size;
    var rest = {{ "first" if arrangement == "row" else "place.index" }};
{% endif %}
{% for axis in range(rank - 2 if arrangement == "tile" else rank) | reverse %}
    {% if axis %}
    place.axes[{{ axis }}] = rest % p.size{{ axis }};
    rest /= p.size{{ axis }};
    {% else %}
    place.axes[0] = rest;
    {% endif %}
{% endfor %}
{% if arrangement == "row" %}
    place.axes[{{ last }}] += lane;
{% endif %}
    return place;
}

{% for operand in operands %}
fn position_{{ operand.name }}(place: Place) -> u32 {
    {% if operand.dense %}
    return place.index;
    {% else %}
    return 0u
        {% for axis in operand.axes %}
        + place.axes[{{ axis }}] * p.{{ operand.name }}_stride{{ axis }}
        {% endfor %}
    ;
    {% endif %}
}
{% endfor %}

{% if strands > 1 %}
// A huge array's addresses outgrow the GPU's translation cache, and all threads then wait together at
// each miss. Workgroups that take turns among several strands of the array overlap those waits.
fn stranded(group: u32) -> u32 {
    let length = p.end_group / {{ strands }}u;
    let step = group / {{ strands }}u;
    return select(group, group % {{ strands }}u * length + step, step < length);
}
{% endif %}

fn run(group: u32, thread: u32) {
{% for lane in range(lanes) %}
    let place{{ lane }} = find_place({{ "stranded(group)" if strands > 1 else "group" }}, thread, {{ lane }}u);
{% endfor %}
    if !place0.live {
        return;
    }

{% for operand in inputs %}
    {% set name = operand.name %}
    {% if operand.access == "vector" %}
    let {{ name }} = load_vector_{{ name }}(position_{{ name }}(place0));
    {% else %}
    let {{ name }} = array(
        {% for lane in range(lanes) %}
        load_{{ name }}(position_{{ name }}(place{{ 0 if operand.access == "same" else lane }})),
        {% endfor %}
    );
    {% endif %}
{% endfor %}

{% for lane in range(lanes) %}
    let results{{ lane }} = compute(
        {%- for operand in inputs %}{{ operand.name }}[{{ lane }}], {% endfor -%}
    );
{% endfor %}

{% if vectors %}
    if place{{ lanes - 1 }}.live {
    {% for output in outputs %}
        {% set number = loop.index0 %}
        store_vector_{{ output.name }}(position_{{ output.name }}(place0), array(
            {%- for lane in range(lanes) %}results{{ lane }}.value{{ number }}, {% endfor -%}
        ));
    {% endfor %}
        return;
    }
{% endif %}
{% for lane in range(lanes - 1 if vectors else lanes) %}
    if place{{ lane }}.live {
    {% for output in outputs %}
        store_{{ output.name }}(
            position_{{ output.name }}(place{{ lane }}), results{{ lane }}.value{{ loop.index0 }}
        );
    {% endfor %}
    }
{% endfor %}
}

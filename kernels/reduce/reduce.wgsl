// One pass of a reduction, with its elementwise input fused in.
//
// A thread takes `width` neighbouring outputs (a slot), and reads `depth` neighbouring terms of
// each at a step. A team of threads shares a slot, taking turns along one chunk of the terms, and
// merges its states in a tree. If there are several chunks, a further pass merges their states.
// `inner` slots lie side by side in a workgroup, so that columns are read in whole lines.
//
// Steps and lanes past the end may load garbage, but it is never merged or stored.

{% include "expression.wgsl" %}
{% include "reduce/states.wgsl" %}

var<workgroup> states: array<array<Handed, THREADS>, {{ width }}>;

{% macro unravel(name, rank) %}
fn unravel_{{ name }}(index: u32) -> array<u32, {{ rank }}> {
    var axes: array<u32, {{ rank }}>;
    axes[0] = index;
    {% for axis in range(1, rank) | reverse %}
    axes[{{ axis }}] = axes[0] % p.{{ name }}_size{{ axis }};
    axes[0] /= p.{{ name }}_size{{ axis }};
    {% endfor %}
    return axes;
}
{% endmacro %}
{{ unravel("kept", kept_rank) }}
{{ unravel("term", term_rank) }}

{% macro position(operand, name) -%}
    0u{% for axis in operand[name] %} + {{ name }}[{{ axis }}] * p.{{ operand.name }}_{{ name }}{{ axis }}{% endfor %}
{%- endmacro %}

{% for x in inputs %}
{% set wide = width if lane_axis in x.kept else 1 %}
{% set deep = depth if term_rank - 1 in x.term else 1 %}
// What a step reads of an operand, by output and by term. An axis that it ignores has one entry.
fn block_{{ x.name }}(at: u32) -> array<array<{{ expression.inputs[loop.index0].type }}, {{ deep }}>, {{ wide }}> {
    {% if x.vector == "width" %}
    let vector = load_vector_{{ x.name }}(at);
    {% endif %}
    return array(
    {% for w in range(wide) %}
        {% set start = "at + %du * p.%s_kept%d" % (w, x.name, lane_axis) if w else "at" %}
        {% if x.vector == "width" %}
        array(vector[{{ w }}]),
        {% elif x.vector == "depth" %}
        load_vector_{{ x.name }}({{ start }}),
        {% else %}
        array(
            {% for d in range(deep) %}
            load_{{ x.name }}({{ start }}{{ " + %du * p.%s_term%d" % (d, x.name, term_rank - 1) if d else "" }}),
            {% endfor %}
        ),
        {% endif %}
    {% endfor %}
    );
}
{% endfor %}

{% macro results(step, w, d) -%}
compute(
    {%- for x in inputs -%}
    {{ x.name }}_{{ step if x.term else "first" }}[{{ w if lane_axis in x.kept else 0 }}][{{ d if term_rank - 1 in x.term else 0 }}], {% endfor -%}
)
{%- endmacro %}

// The state of one term. Deviations are taken from `origin`, so that a large mean costs no digits.
fn begin(results: Results, index: u32, origin: T) -> State {
{% if merging and kind == "deviance" %}
    return State(results.value0, results.value1, results.value2);
{% elif merging and kind in ("argmin", "argmax") %}
    return State(cast_i64_u32(results.value0), results.value1);
{% elif kind == "deviance" %}
    return single(fence_T(T(results.value0 - origin)), index);
{% else %}
    return single(results.value0, index);
{% endif %}
}

fn run(group: u32, thread: u32) {
    let member = thread / p.inner % p.team;
    let outer = thread / p.inner / p.team;
    let slot = (group % p.tiles * p.outers + outer) * p.inner + thread % p.inner;
    let live = outer < p.outers && slot < p.slots;
    let chunk = group / p.tiles;
    var kept = unravel_kept(slot);
    kept[{{ lane_axis }}] *= {{ width }}u;

{% for x in inputs %}
    let {{ x.name }}_base = {{ position(x, "kept") }};
    let {{ x.name }}_first = block_{{ x.name }}({{ x.name }}_base);
{% endfor %}
{% for w in range(width) %}
    let origin{{ w }} = {{ results("first", w, 0) ~ ".value0" if kind == "deviance" and not merging else "T(0)" }};
    var state{{ w }} = nothing();
{% endfor %}

    let stride = p.team * {{ depth }}u;
    let end = select(0u, min((chunk + 1u) * p.chunk, p.terms), live);
    for (var at = chunk * p.chunk + member * {{ depth }}u; at < end; at += {{ unroll }}u * stride) {
{% for step in range(unroll) %}
        let at{{ step }} = at + {{ step }}u * stride;
        let term{{ step }} = unravel_term(at{{ step }});
    {% for x in inputs if x.term %}
        let {{ x.name }}_{{ step }} = block_{{ x.name }}(
            {{ x.name }}_base + {{ position(x, "term") | replace("term[", "term%d[" % step) }}
        );
    {% endfor %}
{% endfor %}
{% for step in range(unroll) %}
        if at{{ step }} < end {
    {% for w in range(width) %}
        {% for d in range(depth) %}
            var s{{ w }}{{ d }} = begin({{ results(step, w, d) }}, at{{ step }} + {{ d }}u, origin{{ w }});
        {% endfor %}
        {% if ragged %}
            if at{{ step }} + {{ depth }}u > end {
            {% for d in range(1, depth) %}
                if at{{ step }} + {{ d }}u >= end { s{{ w }}{{ d }} = nothing(); }
            {% endfor %}
            }
        {% endif %}
        {% if in_turn %}
            {% for d in range(depth) %}
            state{{ w }} = merge(state{{ w }}, s{{ w }}{{ d }});
            {% endfor %}
        {% elif depth == 4 %}
            state{{ w }} = merge(state{{ w }}, merge(merge(s{{ w }}0, s{{ w }}1), merge(s{{ w }}2, s{{ w }}3)));
        {% elif depth == 2 %}
            state{{ w }} = merge(state{{ w }}, merge(s{{ w }}0, s{{ w }}1));
        {% else %}
            state{{ w }} = merge(state{{ w }}, s{{ w }}0);
        {% endif %}
    {% endfor %}
        }
{% endfor %}
    }

    for (var left = p.team; left > 1u; left = (left + 1u) / 2u) {
        let half = (left + 1u) / 2u;
        if member >= half && member < left {
{% for w in range(width) %}
            states[{{ w }}][thread] = handed(state{{ w }});
{% endfor %}
        }
        workgroupBarrier();
        if live && member + half < left {
{% for w in range(width) %}
            state{{ w }} = merge(state{{ w }}, received(states[{{ w }}][thread + half * p.inner]));
{% endfor %}
        }
    }

    let place = chunk + {{ position(output, "kept") }};
{% for w in range(width) %}
    if live && member == 0u && kept[{{ lane_axis }}] + {{ w }}u < p.lane_end {
    {% for field in fields %}
        {% set value = "state%d.%s" % (w, field) %}
        store_out_{{ field }}(
            place + {{ w }}u * p.out_kept{{ lane_axis }},
            {{ "cast_u32_i64(%s)" % value if field == "index" else value }},
        );
    {% endfor %}
    }
{% endfor %}
}

// One pass of some reductions, with their elementwise input fused in. It may store some of that too.
// The nth reduction has `states.wgsl` as its part.
//
// A thread takes `width` neighbouring outputs (a slot), and reads `depth` neighbouring terms of
// each at a step. A team of threads shares a slot, taking turns along one chunk of the terms, and
// merges its states in a tree. If there are several chunks, a further pass merges their states.
// `inner` slots lie side by side in a workgroup, so that columns are read in whole lines.
//
// Steps and lanes past the end may load garbage, but it is never merged or stored.

{% include "expression.wgsl" %}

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

// Runs statements for each output of a slot, of each reduction.
{% macro each_state() %}
    {% for fold in folds %}
        {% set part, number = "part%d_" % loop.index0, loop.index0 %}
        {% for w in range(width) %}
{{ caller(fold, part, "state%d_%d" % (number, w), w) }}
        {%- endfor %}
    {% endfor %}
{% endmacro %}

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
{% call(fold, part, state, w) each_state() %}
    var {{ state }} = {{ part }}nothing();
    {% if not fold.merging %}
        {% set first = "%s.value%d" % (results("first", w, 0), fold.inputs[0]) %}
    let origin_{{ state }} = {{ first if fold.centred else part ~ "nothing().value" }};
    {% endif %}
{% endcall %}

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
            let results{{ w }}{{ d }} = {{ results(step, w, d) }};
        {% endfor %}
    {% endfor %}
    {% for x in stores %}
        {% set value = ".value%d" % loop.index0 %}
        {% set along = "p.%s_kept%d" % (x.name, lane_axis) if lane_axis in x.kept else "0u" %}
        {% set onward = "p.%s_term%d" % (x.name, term_rank - 1) if depth > 1 else "0u" %}
            let {{ x.name }}_at = {{ position(x, "kept") }} + {{ position(x, "term") | replace("term[", "term%d[" % step) }};
        {% if x.vector %}
            if at{{ step }} + {{ depth }}u <= end {
                store_vector_{{ x.name }}({{ x.name }}_at, array(
                    {%- for w in range(width) %}{% for d in range(depth) %}results{{ w }}{{ d }}{{ value }}, {% endfor %}{% endfor -%}
                ));
            }
        {% endif %}
        {% if ragged or not x.vector %}
            if {{ "at%d + %du > end" % (step, depth) if x.vector else "true" }} {
            {% for w in range(width) %}
                {% for d in range(depth) %}
                if at{{ step }} + {{ d }}u < end && kept[{{ lane_axis }}] + {{ w }}u < p.lane_end {
                    store_{{ x.name }}({{ x.name }}_at + {{ w }}u * {{ along }} + {{ d }}u * {{ onward }}, results{{ w }}{{ d }}{{ value }});
                }
                {% endfor %}
            {% endfor %}
            }
        {% endif %}
    {% endfor %}
    {% call(fold, part, state, w) each_state() %}
        {% set merge = part ~ "merge" %}
            {
        {% for d in range(depth) %}
            {% if fold.merging %}
                var s{{ d }} = {{ part }}resume({% for n in fold.inputs %}results{{ w }}{{ d }}.value{{ n }}, {% endfor %});
            {% else %}
                var s{{ d }} = {{ part }}begin(results{{ w }}{{ d }}.value{{ fold.inputs[0] }}, at{{ step }} + {{ d }}u, origin_{{ state }});
            {% endif %}
        {% endfor %}
        {% if ragged %}
                if at{{ step }} + {{ depth }}u > end {
            {% for d in range(1, depth) %}
                    if at{{ step }} + {{ d }}u >= end { s{{ d }} = {{ part }}nothing(); }
            {% endfor %}
                }
        {% endif %}
        {% if in_turn or depth == 1 %}
            {% for d in range(depth) %}
                {{ state }} = {{ merge }}({{ state }}, s{{ d }});
            {% endfor %}
        {% elif depth == 4 %}
                {{ state }} = {{ merge }}({{ state }}, {{ merge }}({{ merge }}(s0, s1), {{ merge }}(s2, s3)));
        {% else %}
                {{ state }} = {{ merge }}({{ state }}, {{ merge }}(s0, s1));
        {% endif %}
            }
    {% endcall %}
        }
{% endfor %}
    }

    for (var left = p.team; left > 1u; left = (left + 1u) / 2u) {
        let half = (left + 1u) / 2u;
        if member >= half && member < left {
{% call(fold, part, state, w) each_state() %}
            {{ part }}states[{{ w }}][thread] = {{ part }}handed({{ state }});
{% endcall %}
        }
        workgroupBarrier();
        if live && member + half < left {
            let other = thread + half * p.inner;
{% call(fold, part, state, w) each_state() %}
            {{ state }} = {{ part }}merge({{ state }}, {{ part }}received({{ part }}states[{{ w }}][other]));
{% endcall %}
        }
    }

    let place = chunk + {{ position(output, "kept") }};
{% call(fold, part, state, w) each_state() %}
    if live && member == 0u && kept[{{ lane_axis }}] + {{ w }}u < p.lane_end {
        {{ part }}finish(place + {{ w }}u * p.out_kept{{ lane_axis }}, {{ state }});
    }
{% endcall %}
}

// What the matrix products share. Operands of types A and B are summed in T and stored as O.
//
// A long inner axis is cut into chunks, each with a result of its own; a second launch adds them.
//
// An operand is read in two steps, so that a kernel can work while loads are under way: `read_`
// loads, and `factor_` turns what it got into a T. One operand may be a fused elementwise
// expression, whose position is then a pair of indices from which each of its inputs finds its own.

{% for x, side, Stored, conjugated in [("a", a, "A", conj_a), ("b", b, "B", conj_b)] %}
{% if fused == x %}
{% include "expression.wgsl" %}

alias Position_{{ x }} = vec2<u32>;

struct Raw_{{ x }} {
    {% for input in expression.inputs %}
    {{ input.name }}: {{ input.type }},
    {% else %}
    unused: u32,  // A constant reads nothing, and a struct may not be empty.
    {% endfor %}
}

fn step_{{ x }}(free: u32, inner: u32) -> Position_{{ x }} { return vec2(free, inner); }

fn read_{{ x }}(at: Position_{{ x }}) -> array<Raw_{{ x }}, {{ side.lanes }}> {
    {% for name, axes, vector in inputs %}
    let {{ name }}_at = 0u{% for axis in axes %} + at[{{ axis }}] * p.{{ name }}_stride{{ axis }}{% endfor %};
        {% set lane_axis = 1 if side.along_depth else 0 %}
        {% if vector %}
    let {{ name }} = load_vector_{{ name }}({{ name }}_at);
        {% else %}
    let {{ name }} = array(
            {% for lane in range(side.lanes) %}
        load_{{ name }}({{ name }}_at{% if lane_axis in axes %} + {{ lane }}u * p.{{ name }}_stride{{ lane_axis }}{% endif %}),
            {% endfor %}
    );
        {% endif %}
    {% endfor %}
    return array(
    {% for lane in range(side.lanes) %}
        Raw_{{ x }}({% for input in inputs %}{{ input.name }}[{{ lane }}], {% endfor %}),
    {% endfor %}
    );
}
{% else %}
alias Position_{{ x }} = u32;
alias Raw_{{ x }} = {{ Stored }};

fn step_{{ x }}(free: u32, inner: u32) -> u32 { return free * p.{{ x }}_free + inner * p.{{ x }}_inner; }

fn read_{{ x }}(at: u32) -> array<Raw_{{ x }}, {{ side.lanes }}> {
    return {{ "load_vector_%s(at)" % x if side.lanes > 1 else "array(load_%s(at))" % x }};
}
{% endif %}

fn factor_{{ x }}(raw: Raw_{{ x }}) -> T {
{% if fused == x %}
    let value = compute({% for input in inputs %}raw.{{ input.name }}, {% endfor %}).value0;
{% else %}
    let value = raw;
{% endif %}
    return {{ "conj_T" if conjugated else "" }}(cast_{{ Stored }}_T(value));
}
{% endfor %}

// One chunk of one product in the batch: where its matrices start, and its length.
struct Part { a: Position_a, b: Position_b, out: u32, depth: u32 }

fn part_of(index: u32) -> Part {
    let product = index / p.chunks;
    let chunk = index % p.chunks;
    let start = chunk * p.chunk_depth;
    return Part(
        batch_a(product) + step_a(0u, start),
        batch_b(product) + step_b(0u, start),
        batch_out(product) + chunk * p.out_chunk,
        min(p.chunk_depth, p.depth - start),
    );
}

fn read_out(at: u32) -> array<O, {{ out_lanes }}> {
    return {{ "load_vector_out(at)" if out_lanes > 1 else "array(load_out(at))" }};
}

{% if parts %}
// An epilogue takes the result.
fn store_out(at: u32, value: O) { part0_run(at, value); }
{% endif %}

fn write_out(at: u32, values: array<O, {{ out_lanes }}>) {
{% if out_lanes > 1 and not parts %}
    store_vector_out(at, values);
{% else %}
    {% for lane in range(out_lanes) %}
    store_out(at + {{ lane }}u, values[{{ lane }}]);
    {% endfor %}
{% endif %}
}

// An element of the result is `finished(sum)`, or `finished(updated(sum, old))` with a beta.
fn updated(sum: T, old: O) -> T {
    return add_T(scaled_T(sum, scalar_alpha()), scaled_T(cast_O_T(old), scalar_beta()));
}

fn finished(sum: T) -> O {
    return cast_T_O({{ "scaled_T(sum, scalar_alpha())" if scale and not accumulate else "sum" }});
}

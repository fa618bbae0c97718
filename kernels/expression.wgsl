// A fused elementwise expression, for the loops that include it.

struct Results {
{% for result in expression.results %}
    value{{ loop.index0 }}: {{ result.type }},
{% endfor %}
}

fn compute(
{% for input in expression.inputs %}
    {{ input.name }}: {{ input.type }},
{% endfor %}
) -> Results {
{% if expression.turns %}
    {% for carry in expression.carries %}
    var {{ carry.name }} = {{ carry.first }};
    {% endfor %}
    for (var turn = 0u; turn < scalar_{{ expression.turns }}(); turn++) {
    {% for statement in expression.statements %}
        {{ statement }}
    {% endfor %}
    {% for carry in expression.carries %}
        {{ carry.name }} = {{ carry.next }};
    {% endfor %}
    }
{% else %}
    {% for statement in expression.statements %}
    {{ statement }}
    {% endfor %}
{% endif %}
    return Results({{ expression.results | join(", ", attribute="name") }});
}

// An `arange` is read like an array whose elements are their own positions.
{% for name in expression.indices %}
fn load_{{ name }}(position: u32) -> I64 {
    return I64(scalar_{{ name }}() + cast_i32_i64(bitcast<i32>(position)));
}
{% endfor %}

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
{% for statement in expression.statements %}
    {{ statement }}
{% endfor %}
    return Results({{ expression.results | join(", ", attribute="name") }});
}

// An `arange` is read like an array whose elements are their own positions.
{% for name in expression.indices %}
fn load_{{ name }}(position: u32) -> I64 {
    return I64(scalar_{{ name }}() + cast_i32_i64(bitcast<i32>(position)));
}
{% endfor %}

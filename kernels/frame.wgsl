// What every kernel is set in: its parameters, its arrays and the entry point.

const THREADS = {{ THREADS }}u;

struct Parameters {
{% for word in frame.words %}
    {{ word }}: u32,
{% endfor %}
}

{% if frame.immediate %}
var<immediate> p: Parameters;
{% else %}
@group(0) @binding({{ frame.slots }}) var<uniform> p: Parameters;
{% endif %}

{% for name, type in frame.scalars %}
fn scalar_{{ name }}() -> {{ type }} {
    {% if type.words == 1 %}
    return decode_{{ type.name }}(p.{{ name }}_0);
    {% else %}
    return decode_{{ type.name }}(vec{{ type.words }}(
        {% for word in range(type.words) %}p.{{ name }}_{{ word }}, {% endfor %}
    ));
    {% endif %}
}
{% endfor %}

{% for name, rank, operands in frame.axes %}
{% for operand in operands %}
// From a row-major index over some axes to a position in an array.
fn {{ name }}_{{ operand }}(index: u32) -> u32 {
    var rest = index;
    var position = 0u;
    {% for axis in range(1, rank) | reverse %}
    position += rest % p.{{ name }}_size{{ axis }} * p.{{ name }}_{{ operand }}{{ axis }};
    rest /= p.{{ name }}_size{{ axis }};
    {% endfor %}
    return position + rest * p.{{ name }}_{{ operand }}0;
}
{% endfor %}
{% endfor %}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let group = p.first_group + id.y * {{ frame.fold }}u + id.x;
    if group < p.end_group {
        run(group, thread);
    }
}

// The parameters that are more than a word: typed scalars, and axes to walk.

{% for name, type in scalars %}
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

{% for name, rank, operands in axes %}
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

{# Runs its body for `name` from 0 up to `count`. Unrolling keeps the arrays that `name` indexes in
   registers; an emulated type loops, or the kernel would take minutes to compile. With a `let`,
   NVIDIA would move a float64 array to memory for an index such as `j + 1`. #}
{% macro each(name, count) %}
    {% if count == 1 or (T.native and count <= 128) %}
    {% set body = caller() %}
    {% for index in range(count) %}
    {
        const {{ name }} = {{ index }}u;
{{ body }}
    }
    {% endfor %}
    {% else %}
    for (var {{ name }} = 0u; {{ name }} < {{ count }}u + p.zero; {{ name }}++) {
{{ caller() }}
    }
    {% endif %}
{% endmacro %}

{# The position of an element of an array whose strides are the parameter `name`. #}
{% macro at(name) -%}
    ({% for index in varargs %}({{ index }}) * p.{{ name }}{{ loop.index0 }}{{ "" if loop.last else " + " }}{% endfor %})
{%- endmacro %}

// Elementwise work on a result that another kernel has just finished, in place of storing it.

{% include "expression.wgsl" %}

{% macro position(name) %}{{ "at_%s(index)" % name if name in strided else "index" }}{% endmacro %}

fn run(index: u32, value: T) {
    let results = compute(
{% for input in expression.inputs %}
        {{ "value" if input.name == given else "load_%s(%s)" % (input.name, position(input.name)) }},
{% endfor %}
    );
{% for n in range(expression.results | length) %}
    store_out{{ n }}({{ position("out%d" % n) }}, results.value{{ n }});
{% endfor %}
}

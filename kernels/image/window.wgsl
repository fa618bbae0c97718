// The weighted sum, minimum or maximum of each window of a padded image, in any rank.
// A thread makes several results, which share the loads of each tap and its weight.

fn run(group: u32, thread: u32) {
    let first = group * {{ items }}u * THREADS + thread;
{% for n in range(items) %}
    let corner{{ n }} = corner_x(min(first + {{ n }}u * THREADS, p.size - 1u));
    var total{{ n }} = T({{ {"sum": "0", "min": "highest()", "max": "lowest()"}[kind] }});
{% endfor %}
    for (var tap = 0u; tap < p.taps; tap++) {
        let position = load_taps(tap);
{% if weighted %}
        let weight = load_weights(tap * p.step);
{% endif %}
{% if kind == "sum" and skips %}
        if iszero_T(weight) {
            continue;
        }
{% endif %}
{% for n in range(items) %}
        let value{{ n }} = load_x(corner{{ n }} + position);
    {% if kind != "sum" %}
        total{{ n }} = T({{ kind }}imum(total{{ n }}, value{{ n }}{{ " + weight" if weighted else "" }}));
    {% elif T.size == 8 %}
        // Rounded as SciPy rounds, since the sum may be cut to an integer.
        total{{ n }} = T(total{{ n }} + fence(value{{ n }} * weight));
    {% else %}
        total{{ n }} = T(fma(value{{ n }}, weight, total{{ n }}));
    {% endif %}
{% endfor %}
    }
{% for n in range(items) %}
    if first + {{ n }}u * THREADS < p.size {
        store_out(first + {{ n }}u * THREADS, total{{ n }});
    }
{% endfor %}
}

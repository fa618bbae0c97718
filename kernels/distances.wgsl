// Distances between all pairs of points. A workgroup takes a tile of the result, and stages a few
// coordinates of its points at a time. A thread keeps `rows` by `columns` sums, so that each load
// serves several differences. Its columns are `across` apart, which keeps the stores in whole lines.
//
// Points and coordinates past the end may load garbage, but it is never added or stored.
{% set height = rows * THREADS // across %}
{% set width = columns * across %}
{% set depth = 8 %}
{# The padding puts the coordinates of one point in different banks. #}
{% set pitch = height + width + 4 %}

var<workgroup> staged: array<T, {{ depth * pitch }}>;

fn run(group: u32, thread: u32) {
    let member = group / p.tiles1 / p.tiles0;
    let top = group / p.tiles1 % p.tiles0 * {{ height }}u;
    let left = group % p.tiles1 * {{ width }}u;
    let row = thread / {{ across }}u * {{ rows }}u;
    let column = thread % {{ across }}u;
    let a_start = stack_a(member) + top * p.a_step0;
    let b_start = stack_b(member) + left * p.b_step0;
{% for r in range(rows) %}
    {% for c in range(columns) %}
    var sum{{ r }}_{{ c }} = T(0);
    {% endfor %}
{% endfor %}

    for (var first = 0u; first < p.size2; first += {{ depth }}u) {
        let own = thread % {{ depth }}u;
{% for name, start, count in [("a", 0, height), ("b", height, width)] %}
    {% for step in range(0, count, THREADS // depth) %}
        {
            let point = thread / {{ depth }}u + {{ step }}u;
            if point < {{ count }}u {
                staged[own * {{ pitch }}u + {{ start }}u + point] = load_{{ name }}(
                    {{ name }}_start + point * p.{{ name }}_step0 + (first + own) * p.{{ name }}_step1
                );
            }
        }
    {% endfor %}
{% endfor %}
        workgroupBarrier();
        let end = min(p.size2 - first, {{ depth }}u) * {{ pitch }}u;
        for (var at = 0u; at < end; at += {{ pitch }}u) {
{% for c in range(columns) %}
            let b{{ c }} = staged[at + column + {{ height + c * across }}u];
{% endfor %}
{% for r in range(rows) %}
            let a{{ r }} = staged[at + row + {{ r }}u];
    {% for c in range(columns) %}
        {% set sum, gap = "sum%d_%d" % (r, c), "gap%d_%d" % (r, c) %}
            let {{ gap }} = T(grouped(a{{ r }} - b{{ c }}));
        {% if metric == "cityblock" %}
            {{ sum }} = T({{ sum }} + abs({{ gap }}));
        {% else %}
            {{ sum }} = T(fma({{ gap }}, {{ gap }}, {{ sum }}));
        {% endif %}
    {% endfor %}
{% endfor %}
        }
        workgroupBarrier();
    }

    let corner = stack_out(member) + (top + row) * p.out_step + left + column;
{% for r in range(rows) %}
    {% for c in range(columns) %}
    if top + row + {{ r }}u < p.size0 && left + column + {{ c * across }}u < p.size1 {
        let value = T({{ "sqrt" if metric == "euclidean" else "" }}(sum{{ r }}_{{ c }}));
        store_out(corner + {{ r }}u * p.out_step + {{ c * across }}u, value);
    }
    {% endfor %}
{% endfor %}
}

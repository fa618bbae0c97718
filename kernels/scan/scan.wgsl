// Running totals along independent lines.
//
// A workgroup takes one chunk of each of some lines, and has `along` threads on each, `apart` thread
// numbers from each other. It walks the chunk in steps. In a step each thread scans ITEMS neighbours,
// the threads' totals are scanned by doubling in workgroup memory, and the last is carried on.
//
// Lines of several chunks take three stages: "reduce" writes the total of each chunk but the last,
// those are scanned (`nested`), and "continue" starts each chunk from the total before it.
//
// What lies past the end of a line only reaches totals that are never stored, so loads need no guard
// and no identity is needed.

{% include "scan/total.wgsl" %}

const ITEMS = {{ items }}u;
alias Items = array<Total, ITEMS>;

// Two halves, so that one is written while the other is read.
var<workgroup> partials: array<Total, 2u * THREADS>;

fn load_items(position: u32) -> Items {
{% for vector in range(items // 4 if vectors else 0) %}
    let vector{{ vector }} = load_vector_x(position + {{ 4 * vector }}u);
{% endfor %}
    return Items(
{% for i in range(items) %}
    {% if vectors %}
        lift(cast_S_T(vector{{ i // 4 }}[{{ i % 4 }}])),
    {% elif nested %}
        load_total_x(position + {{ i }}u * p.x_step),
    {% else %}
        lift(cast_S_T(load_x(position + {{ i }}u * p.x_step))),
    {% endif %}
{% endfor %}
    );
}

{% if stage != "reduce" %}
fn store_items(position: u32, items: Items, room: u32) {
    {% for i in range(items) %}
    let item{{ i }} = {{ "" if nested else "lower" }}(items[{{ i }}]);
    {% endfor %}
    {% if vectors %}
    if room >= ITEMS {
        {% for first in range(0, items, 4) %}
        store_vector_out(position + {{ first }}u, array(
            {%- for i in range(first, first + 4) %}item{{ i }}, {% endfor -%}
        ));
        {% endfor %}
        return;
    }
    {% endif %}
    {% for i in range(items) %}
    if room > {{ i }}u {
        {{ "store_total_out" if nested else "store_out" }}(position + {{ i }}u * p.out_step, item{{ i }});
    }
    {% endfor %}
}
{% endif %}

// `total`, preceded by the `carry` of `count` elements, which may be none.
fn after(carry: Total, count: u32, total: Total) -> Total {
    if count == 0u {
        return total;
    }
    return combine(carry, total);
}

// Leaves the running totals of each line's threads in one half of `partials`, and returns which.
fn scan_threads(own: Total, thread: u32, place: u32, last_half: u32) -> u32 {
    var total = own;
    var half = last_half ^ THREADS;
    partials[half + thread] = total;
    workgroupBarrier();
    for (var distance = 1u; distance < p.along; distance *= 2u) {
        if place >= distance {
            total = combine(partials[half + thread - distance * p.apart], total);
        }
        half ^= THREADS;
        partials[half + thread] = total;
        workgroupBarrier();
    }
    return half;
}

fn run(group: u32, thread: u32) {
    let place = thread / p.apart % p.along;
    let line = group % p.line_groups * (THREADS / p.along)
        + thread / (p.apart * p.along) * p.apart + thread % p.apart;
    let chunk = group / p.line_groups;
    let begin = chunk * p.span;
    let end = min(begin + p.span, p.length);
    let stride = p.along * ITEMS;
    let live = line < p.lines;
    let source = line_x(min(line, p.lines - 1u)) + place * ITEMS * p.x_step;
    let slot = (chunk * p.lines + line) * {{ 2 if scaled else 1 }}u;

    var carry: Total;
{% if stage == "reduce" %}
    for (var start = begin; start < end; start += stride) {
        let items = load_items(source + start * p.x_step);
        var total = items[0];
    {% for i in range(1, items) %}
        total = combine(total, items[{{ i }}]);
    {% endfor %}
        carry = after(carry, start - begin, total);
    }
    let half = scan_threads(carry, thread, place, 0u);
    if live && place == p.along - 1u {
        store_total_totals(slot, partials[half + thread]);
    }
{% else %}
    {% if stage == "continue" %}
    if chunk > 0u {
        carry = load_total_totals(slot - p.lines * {{ 2 if scaled else 1 }}u);
    }
    {% endif %}
    let destination = line_out(line);
    var half = 0u;
    var next = load_items(source + begin * p.x_step);
    for (var start = begin; start < end; start += stride) {
        var items = next;
        if start + stride < end {
            next = load_items(source + (start + stride) * p.x_step);
        }
    {% for i in range(1, items) %}
        items[{{ i }}] = combine(items[{{ i - 1 }}], items[{{ i }}]);
    {% endfor %}
        half = scan_threads(items[ITEMS - 1u], thread, place, half);

        var before = carry;
        if place > 0u {
            before = after(carry, start, partials[half + thread - p.apart]);
        }
        carry = after(carry, start, partials[half + thread + (p.along - 1u - place) * p.apart]);
        if start + place > 0u {
    {% for i in range(items) %}
            items[{{ i }}] = combine(before, items[{{ i }}]);
    {% endfor %}
        }
        let first = start + place * ITEMS;
        if live && first < end {
            store_items(destination + first * p.out_step, items, end - first);
        }
    }
{% endif %}
}

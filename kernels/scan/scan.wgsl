// Running totals along independent lines.
//
// A workgroup takes one chunk of each of some lines, and has `along` threads on each, `apart` thread
// numbers from each other. It walks the chunk in steps, and in a step each thread has ITEMS
// neighbours.
//
// The order of the operations is Sklansky's. Blocks nest: a thread's items, four such blocks, four of
// those, a step, a chunk, and the nodes of a tree over the chunks. From the innermost block outwards,
// each element is combined with the very number that the element just before its block has reached.
// Rounding is monotonic, so a sum of non-negative terms never falls, and stands still at a zero. It
// would be cheaper to combine those numbers with each other first, but that loses both properties.
//
// Lines of several chunks take three launches: "reduce" writes the total of each chunk but the last,
// `tree.wgsl` builds the tree, and "continue" goes through each chunk again.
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
    {% else %}
        lift(cast_S_T(load_x(position + {{ i }}u * p.x_step))),
    {% endif %}
{% endfor %}
    );
}

{% if stage != "reduce" %}
fn store_items(position: u32, items: Items, room: u32) {
    {% for i in range(items) %}
    let item{{ i }} = lower(items[{{ i }}]);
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
        store_out(position + {{ i }}u * p.out_step, item{{ i }});
    }
    {% endfor %}
}
{% endif %}

fn preceded(before: Total, items: Items) -> Items {
    return Items(
{% for i in range(items) %}
        combine(before, items[{{ i }}]),
{% endfor %}
    );
}

// Shows a total to the other threads, and returns where it lies in `partials`.
fn publish(total: Total, last_slot: u32) -> u32 {
    let slot = last_slot ^ THREADS;
    partials[slot] = normalised(total);
    workgroupBarrier();
    return slot;
}

// Turns the running totals within each thread into those within the step.
fn scan_threads(own: Items, place: u32, slot: ptr<function, u32>) -> Items {
    var items = own;
    for (var shift = 0u; (1u << shift) < p.along; shift += 2u) {
        *slot = publish(items[ITEMS - 1u], *slot);
        let earlier = (place >> shift) & 3u;
        if earlier > 0u {
            // The last thread of each earlier block holds that block's total.
            let block = p.apart << shift;
            let first = *slot - (place & ((4u << shift) - 1u)) * p.apart + block - p.apart;
            var before = partials[first];
            if earlier > 1u {
                before = combine(before, partials[first + block]);
            }
            if earlier > 2u {
                before = combine(before, partials[first + 2u * block]);
            }
            items = preceded(before, items);
        }
    }
    return items;
}

{% if stage == "continue" %}
// Turns running totals within a chunk into those within the line.
fn after_earlier_chunks(own: Items, chunk: u32, line: u32) -> Items {
    var items = own;
    var level = 0u;
    var count = p.leaves;
    for (var node = chunk; node > 0u; node /= FAN) {
        if node % FAN > 0u {
            items = preceded(load_node(level + node - 1u, line), items);
        }
        level += count;
        count /= FAN;
    }
    return items;
}
{% endif %}

// Integers give the same total in any order, so each thread can first reduce its share of a chunk.
{% set any_order = stage == "reduce" and T.kind in "iu" %}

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
{% if stage != "reduce" %}
    let destination = line_out(line);
{% endif %}

    var slot = thread;
    var carry = Total();
    var next = load_items(source + begin * p.x_step);
    for (var start = begin; start < end; start += stride) {
        var items = next;
        if start + stride < end {
            next = load_items(source + (start + stride) * p.x_step);
        }
{% for i in range(1, items) %}
        items[{{ i }}] = combine(items[{{ i - 1 }}], items[{{ i }}]);
{% endfor %}
{% if not any_order %}
        items = scan_threads(items, place, &slot);
{% endif %}
        if start > begin {
            items = preceded(carry, items);
        }
{% if stage == "reduce" %}
        carry = normalised(items[ITEMS - 1u]);
{% else %}
        slot = publish(items[ITEMS - 1u], slot);
        carry = partials[slot + (p.along - 1u - place) * p.apart];
    {% if stage == "continue" %}
        items = after_earlier_chunks(items, chunk, line);
    {% endif %}
        let first = start + place * ITEMS;
        if live && first < end {
            store_items(destination + first * p.out_step, items, end - first);
        }
{% endif %}
    }
{% if any_order %}
    next[ITEMS - 1u] = carry;
    carry = scan_threads(next, place, &slot)[ITEMS - 1u];
{% endif %}
{% if stage == "reduce" %}
    if live && place == p.along - 1u {
        store_node(chunk, line, carry);
    }
{% endif %}
}

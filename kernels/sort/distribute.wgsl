// The second half of a radix pass: move each element of a tile to its place in the row.
//
// The tile is first ordered in workgroup memory, so that the elements with one digit leave together.
// They follow all smaller digits of the row, and the same digit in earlier tiles.

{% include "sort/keys.wgsl" %}
{% include "sort/rank.wgsl" %}

// For each digit, from a place in the ordered tile to one in the array.
var<workgroup> distances: array<u32, THREADS>;

// How often a digit occurs before a tile, and in its whole row.
fn count_digit(digit: u32, row: u32, tile: u32) -> vec2<u32> {
    let own_run = tile / p.run_length;
    let counts = row * p.runs * THREADS + digit;
    var before = load_in_run((row * p.tiles + tile) * THREADS + digit);
    if p.scanned != 0u {
        if own_run > 0u {
            before += load_of_runs(counts + (own_run - 1u) * THREADS);
        }
        return vec2(before, load_of_runs(counts + (p.runs - 1u) * THREADS));
    }
    var total = 0u;
    for (var other = 0u; other < p.runs; other++) {
        let count = load_of_runs(counts + other * THREADS);
        before += select(0u, count, other < own_run);
        total += count;
    }
    return vec2(before, total);
}

fn run(group: u32, thread: u32) {
    let row = group / p.tiles;
    let tile = group % p.tiles;
    let row_start = row * (p.last + 1u);
    let start = row_start + tile * TILE;
    let last = p.last - tile * TILE;

{% for i in range(items) %}
    let bits{{ i }} = load_x(start + place_of(thread, {{ i }}u));
{% endfor %}
    let counts = count_digit(thread, row, tile);
    // Places past the end take the last digit, and so stay past the end.
    let order = order_by(Items(
{% for i in range(items) %}
        select(0xffffffffu, key_from(bits{{ i }}, p.shift), place_of(thread, {{ i }}u) <= last) % THREADS,
{% endfor %}
    ), thread);
    distances[thread] = row_start + sum_before(counts.y, thread) + counts.x - order.start;

{% if indices == "given" %}
    let indices = Items(
    {% for i in range(items) %}
        load_indices(start + place_of(thread, {{ i }}u)),
    {% endfor %}
    );
{% endif %}
{% for word in ([""] if U.size == 4 else [".x", ".y"]) if keeps_keys %}
    let words{{ loop.index0 }} = exchange(
        Items({% for i in range(items) %}encode_U(bits{{ i }}){{ word }}, {% endfor %}), order.tags, thread
    );
{% else %}
    workgroupBarrier();
{% endfor %}
{% for i in range(items) %}
    let destination{{ i }} = distances[digit_in(order.tags[{{ i }}])] + place_of(thread, {{ i }}u);
{% endfor %}
{% for i in range(items) if keeps_keys %}
    if place_of(thread, {{ i }}u) <= last {
        store_out(destination{{ i }}, decode_U({{ "words0[%d]" % i if U.size == 4 else "vec2(words0[%d], words1[%d])" % (i, i) }}));
    }
{% endfor %}

{% if indices == "given" %}
    let moved = exchange(indices, order.tags, thread);
{% endif %}
{% for i in range(items) if indices %}
    if place_of(thread, {{ i }}u) <= last {
        let index = {{ ("moved[%d]" if indices == "given" else "tile * TILE + source_in(order.tags[%d])") % i }};
        store_out_indices(destination{{ i }}, {{ "index" if keeps_keys else "cast_u32_i64(index)" }});
    }
{% endfor %}
}

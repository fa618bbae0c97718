// A whole radix sort in one workgroup, for as many rows as fit in a tile.
//
// What moves is one word for each element: its first place in the tile, and above that the next two
// digits of its key. A last pass, with the row as the digit, separates the rows again.

{% include "sort/keys.wgsl" %}
{% include "sort/rank.wgsl" %}

const BITS = {{ THREADS.bit_length() - 1 }}u;

fn with_digits(word: u32, turn: u32, start: u32, count: u32) -> u32 {
    let origin = word & 0xffffu;
    var digits = 0xffffu;  // keeps the places past the end there
    if origin < count {
        if turn < p.passes {
            digits = key_from(load_x(start + origin), turn * BITS);
        } else {
            digits = origin / p.length;
        }
    }
    return origin | (digits << 16u);
}

fn run(group: u32, thread: u32) {
    let start = group * p.group_rows * p.length;
    let rows = min(p.group_rows, p.rows - group * p.group_rows);
    let count = rows * p.length;

    var words = Items({% for i in range(items) %}place_of(thread, {{ i }}u), {% endfor %});
    for (var turn = 0u; turn < p.passes + u32(rows > 1u); turn++) {
        var shift = 16u + BITS;
        if turn % 2u == 0u || turn == p.passes {
            shift = 16u;
{% for i in range(items) %}
            words[{{ i }}] = with_digits(words[{{ i }}], turn, start, count);
{% endfor %}
        }
        let digits = Items({% for i in range(items) %}(words[{{ i }}] >> shift) % THREADS, {% endfor %});
        words = exchange(words, order_by(digits, thread).tags, thread);
    }

{% for i in range(items) %}
    let origin{{ i }} = words[{{ i }}] & 0xffffu;
    let result{{ i }} = {{ ("cast_u32_i64(origin%d %% p.length)" if indices else "load_x(start + origin%d)") % i }};
{% endfor %}
{% for i in range(items) %}
    if place_of(thread, {{ i }}u) < count {
        store_out(start + place_of(thread, {{ i }}u), result{{ i }});
    }
{% endfor %}
}

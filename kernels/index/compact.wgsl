// The second half of compaction: each chosen element, or its position, goes where the directory says.
// `ends` has the running counts of the tiles.

fn run(group: u32, thread: u32) {
    let first = group * {{ items * THREADS }}u + thread;
    let tile = first / (16u * THREADS);
    var start = 0u;
    if tile > 0u {
        start = load_ends(tile - 1u);
    }
    let own = 1u << (thread % 16u);

{% for i in range(items) %}
    let entry{{ i }} = load_entries((first + {{ i * THREADS }}u) / 16u);
{% endfor %}
{% for i in range(items) %}
    var value{{ i }}: T;
    if (entry{{ i }} & own) != 0u {
    {% if positions %}
        value{{ i }} = T(scalar_origin() + cast_u32_T(u32(first + {{ i * THREADS }}u)));
    {% else %}
        value{{ i }} = cast_S_T(load_x(first + {{ i * THREADS }}u));
    {% endif %}
    }
{% endfor %}
{% for i in range(items) %}
    if (entry{{ i }} & own) != 0u {
        store_out(start + (entry{{ i }} >> 16u) + countOneBits(entry{{ i }} & (own - 1u)), value{{ i }});
    }
{% endfor %}
}

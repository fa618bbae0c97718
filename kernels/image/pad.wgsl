// A row-major copy of an image with a border.

{% include "image/boundary.wgsl" %}

fn extended(index: u32) -> T {
    var rest = index;
    var position = 0u;
    var outside = false;
{% for axis in range(ndim) | reverse %}
    {
        let padded = rest{{ " %% p.padded%d" % axis if axis else "" }};
        let at = folded(i32(padded - p.before{{ axis }}), p.length{{ axis }});
        rest /= p.padded{{ axis }};
        position += u32(max(at, 0)) * p.stride{{ axis }};
        outside |= at < 0;
    }
{% endfor %}
    return select_T(load_x(position), scalar_cval(), outside);
}

fn run(group: u32, thread: u32) {
    let first = group * {{ items }}u * THREADS + thread;
{% for item in range(items) %}
    let value{{ item }} = extended(min(first + {{ item }}u * THREADS, p.size - 1u));
{% endfor %}
{% for item in range(items) %}
    if first + {{ item }}u * THREADS < p.size {
        store_out(first + {{ item }}u * THREADS, value{{ item }});
    }
{% endfor %}
}

// Multiply-adds to be timed: four chains in each thread, whose result is all but never stored.

fn run(group: u32, thread: u32) {
    let step = cast_u32_T(thread + p.zero);
    let factor = T(fence(0.5));
{% for chain in range(4) %}
    var x{{ chain }} = T(step + {{ chain }});
{% endfor %}
    for (var turn = 0u; turn < p.turns; turn++) {
{% for chain in range(4) %}
        x{{ chain }} = T(fma(x{{ chain }}, factor, step));
{% endfor %}
    }
    let total = T(x0 + x1 + x2 + x3);
    if T(total < 0) {
        store_out(0u, total);
    }
}

// Converts between an order of rows and the exchanges, one for each step, that bring it about.

fn run(group: u32, thread: u32) {
    let index = group * THREADS + thread;
    let matrix = index / p.wanted;
    let place = index % p.wanted;
    if matrix >= p.count {
        return;
    }
    let first = matrix * p.given;
{% if to_order %}
    // Trace the row back through the exchanges.
    var row = place;
    for (var done = p.given; done > 0u; done--) {
        let other = cast_i64_u32(load_x(first + done - 1u));
        row = select(select(row, done - 1u, row == other), other, row == done - 1u);
    }
{% else %}
    // Each step takes its row out of the order's cycles, so skip the rows of earlier steps.
    var row = load_x(first + place);
    for (var skipped = 0u; skipped < place && row < place; skipped++) {
        row = load_x(first + row);
    }
{% endif %}
    store_out(index, cast_u32_i64(row));
}

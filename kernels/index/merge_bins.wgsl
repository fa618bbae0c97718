// Adds up the tables that workgroups left for their chunks, with a team of threads for each cell.

var<workgroup> totals: array<T, THREADS>;

// Adding -0 changes no value, but it could flush a subnormal one or alter a NaN.
fn is_nothing(total: T) -> bool {
{% if T.kind == "c" %}
    return iszero_T(total) && signbit_R(total.re) && signbit_R(total.im);
{% elif T.kind == "f" %}
    return iszero_T(total) && signbit_T(total);
{% else %}
    return iszero_T(total);
{% endif %}
}

fn run(group: u32, thread: u32) {
    let teams = THREADS / p.team;
    let cell = group * teams + thread % teams;
    let chunks = select(0u, p.chunks, cell < p.cells);

    var total = scalar_nothing();
    for (var chunk = thread / teams; chunk < chunks; chunk += p.team) {
        total = add_T(total, load_partials(chunk * p.cells + cell));
    }
    totals[thread] = total;
    for (var distance = THREADS / 2u; distance >= teams; distance /= 2u) {
        workgroupBarrier();
        if thread < distance {
            total = add_T(totals[thread], totals[thread + distance]);
            totals[thread] = total;
        }
    }

    if thread < teams && cell < p.cells {
        let position = cell_out(cell);
{% if fresh %}
        // A sum that starts from zero is never -0.
        store_out(position, cast_T_S(select_T(total, T(0), iszero_T(total))));
{% else %}
        if !is_nothing(total) {
            store_out(position, cast_T_S(add_T(cast_S_T(load_out(position)), total)));
        }
{% endif %}
    }
}

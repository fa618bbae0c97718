// Scales the extreme columns of a matrix by powers of two, in place, a workgroup to a column.
//
// With `hermitian`, rows are scaled like their columns, as the diagonal demands. Otherwise the
// column's largest element decides, and the factor is recorded. With `restore`, it is undone.
{% from "linalg/macros.wgsl" import at with context %}

var<workgroup> peak: atomic<u32>;

fn run(group: u32, thread: u32) {
    let matrix = group / p.columns;
    let column = group % p.columns;
{% if hermitian %}
    let column_shift = symmetric_shift_T(load_own({{ at("own", "matrix", "column") }}));
{% elif restore %}
    let shift = exponent_R(load_scales({{ at("scales", "matrix", "column") }}));
{% else %}
    if thread == 0u {
        atomicStore(&peak, 0u);
    }
    workgroupBarrier();
    var largest = 0u;
    for (var row = thread; row < p.rows; row += THREADS) {
        largest = max(largest, size_word_T(load_a({{ at("a", "matrix", "row", "column") }})));
    }
    atomicMax(&peak, largest);
    workgroupBarrier();
    let shift = balancing_shift_T(atomicLoad(&peak));
    if thread == 0u {
        store_scales({{ at("scales", "matrix", "column") }}, power_of_two_R(shift));
    }
{% endif %}
    for (var row = thread; row < p.rows; row += THREADS) {
{% if hermitian %}
        let shift = column_shift + symmetric_shift_T(load_diagonal({{ at("diagonal", "matrix", "row") }}));
{% endif %}
        if shift != 0 {
            let position = {{ at("a", "matrix", "row", "column") }};
            store_a(position, {{ "diminished" if restore else "magnified" }}_T(load_a(position), shift));
        }
    }
}

// Moves the rows of a matrix to the places that the factorisation of a panel gave them.
//
// Only two kinds of row move: the pivots' rows go to the top, and the top rows that they displace
// go down. A thread serves one of the top rows, in COLUMNS columns.
{% from "linalg/macros.wgsl" import at, each with context %}

const COLUMNS = {{ columns }}u;

fn run(group: u32, thread: u32) {
    let strips = (p.columns + COLUMNS - 1u) / COLUMNS;
    let matrix = group / strips;
    let left = group % strips * COLUMNS;
    let row = min(thread, p.size - 1u);
    let source = load_sources({{ at("sources", "matrix", "row") }});
    let place = load_places({{ at("places", "matrix", "row") }});
    let columns = select(0u, p.columns - left, (thread < p.size) & (source != row));

    var arriving: array<T, COLUMNS>;
    var leaving: array<T, COLUMNS>;
    {% call each("j", columns) %}
    if j < columns {
        arriving[j] = load_a({{ at("a", "matrix", "source", "left + j") }});
        leaving[j] = load_a({{ at("a", "matrix", "row", "left + j") }});
    }
    {% endcall %}
    storageBarrier();
    {% call each("j", columns) %}
    if j < columns {
        store_a({{ at("a", "matrix", "row", "left + j") }}, arriving[j]);
        if place >= p.size {
            store_a({{ at("a", "matrix", "place", "left + j") }}, leaving[j]);
        }
    }
    {% endcall %}
}

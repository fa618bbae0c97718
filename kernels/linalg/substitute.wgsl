// Forward substitution, in place: b becomes the solution of (lower triangle of a) @ x = b.
//
// A team has a thread for each row, which holds COLUMNS columns of b. In each step one thread
// shares its finished row and those below subtract it. The triangle is fetched AHEAD columns early.
{% from "linalg/macros.wgsl" import at, each with context %}

const TEAM = {{ team }}u;
const COLUMNS = {{ columns }}u;
const AHEAD = {{ ahead }}u;

// Two rows a team, so that one barrier a step is enough.
var<workgroup> finished: array<array<T, COLUMNS>, 2u * THREADS / TEAM>;

var<private> fetched: array<T, AHEAD>;

fn fetch(matrix: u32, row: u32, first: u32) {
    {% call each("n", ahead) %}
    if (first + n < row) & (row < p.size) {
        fetched[n] = load_a({{ at("a", "matrix", "row", "first + n") }});
    }
    {% endcall %}
}

fn run(group: u32, thread: u32) {
    let row = thread % TEAM;
    let job = (group * THREADS + thread) / TEAM;
    let strips = (p.columns + COLUMNS - 1u) / COLUMNS;
    let left = job % strips * COLUMNS;
    let present = (job / strips < p.count) & (row < p.size);
    let matrix = select(0u, job / strips, present);
    let columns = select(0u, p.columns - left, present);
    let start = {{ at("b", "matrix", "0u", "left") }};

    fetch(matrix, row, 0u);
{% if not unit %}
    let pivot = pivot_T(load_a({{ at("a", "matrix", "row % p.size", "row % p.size") }}));
{% endif %}
    var x: array<T, COLUMNS>;
    {% call each("j", columns) %}
    if j < columns {
        x[j] = load_b(start + {{ at("b", "0u", "row", "j") }});
    }
    {% endcall %}

    for (var first = 0u; first < p.size; first += AHEAD) {
        var factors = fetched;
        fetch(matrix, row, first + AHEAD);
        {% call each("n", ahead) %}
        let k = first + n;
        let slot = thread / TEAM * 2u + k % 2u;
        if row == k {
            {% call each("j", columns) %}
            {% if not unit %}
            x[j] = over_pivot_T(x[j], pivot);
            {% endif %}
            finished[slot][j] = x[j];
            {% endcall %}
        }
        workgroupBarrier();
        if row > k {
            {% call each("j", columns) %}
            x[j] = T(fma(-factors[n], finished[slot][j], x[j]));
            {% endcall %}
        }
        {% endcall %}
    }

    {% call each("j", columns) %}
    if j < columns {
        store_b(start + {{ at("b", "0u", "row", "j") }}, x[j]);
    }
    {% endcall %}
}

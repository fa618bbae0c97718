// Cholesky factorisation of WIDTH columns, with a thread for each row.
//
// In a step, the rows of the diagonal block share their first element, and every row subtracts a
// multiple of those. What remains moves one place left, so the loop needs no unrolling to stay in
// registers. The square root is taken last, so a singular matrix gives an exact zero.
//
// With `whole`, a team factors one small matrix and balances it itself. Otherwise this is the panel
// at `start` of a balanced matrix. Each workgroup then repeats the diagonal block beside its own
// rows, and also leaves those in `a`, still balanced, for the products that follow.
{% from "linalg/macros.wgsl" import at, each with context %}

const WIDTH = {{ width }}u;
const TEAM = {{ width if whole else THREADS }}u;
const OWN_ROWS = TEAM - WIDTH;

// Two columns a team, so that one barrier a step is enough.
var<workgroup> columns: array<array<T, WIDTH>, 2u * THREADS / TEAM>;
var<workgroup> shifts: array<i32, THREADS>;

fn run(group: u32, thread: u32) {
    let member = thread % TEAM;
{% if whole %}
    let matrix = (group * THREADS + thread) / TEAM;
    let start = 0u;
    let row = member;
    let present = (matrix < p.count) & (row < p.size);
    let writes = present;
    let first = true;
    let peak = load_a({{ at("a", "matrix % p.count", "row % p.size", "row % p.size") }});
{% else %}
    let blocks = (p.size + OWN_ROWS - 1u) / OWN_ROWS;
    let matrix = group / blocks;
    let start = p.start;
    let first = group % blocks == 0u;
    let own = member >= WIDTH;
    let row = select(start + member, group % blocks * OWN_ROWS + member - WIDTH, own);
    let present = row < p.size;
    let writes = present & select(first, row - start >= WIDTH, own);
    let peak = load_diagonal({{ at("diagonal", "matrix", "row % p.size") }});
{% endif %}
    let steps = min(p.size - start, WIDTH);
    let shift = symmetric_shift_T(peak);

    var x: array<T, WIDTH>;
    {% call each("j", width) %}
    if present & (start + j <= row) {
        x[j] = load_a({{ at("a", "matrix", "row", "j") }});
    }
    {% endcall %}
{% if whole %}
    shifts[thread] = shift;
    workgroupBarrier();
    {% call each("j", width) %}
    x[j] = magnified_T(x[j], shift + shifts[thread - member + j]);
    {% endcall %}
{% endif %}

    var failed = false;
    for (var k = 0u; k < steps; k++) {
        let slot = thread / TEAM * 2u + k % 2u;
        if member < WIDTH {
            columns[slot][(member - k) % WIDTH] = T(conj(x[0]));
        }
        workgroupBarrier();
        let square = real_T(columns[slot][0]);
        failed |= vanishes_R(square) | signbit_R(square) | isnan_R(square);
        let corner = diagonal_of_R(square);
        let factor = over_real_pivot_T(x[0], corner.pivot);
        {% call each("j", width - 1) %}
        x[j] = T(fma(-factor, columns[slot][j + 1u], x[j + 1u]));
        {% endcall %}

        let column = start + k;
        let below = T(select(0, scaled_T(factor, corner.root), bool(row > column)));
        let entry = T(select(below, cast_R_T(corner.root), bool(row == column)));
        if writes {
            store_l({{ at("l", "matrix", "row", "k") }}, scaled_T(entry, power_of_two_R(-shift)));
        }
{% if not whole %}
        if writes & own {
            store_a({{ at("a", "matrix", "row", "k") }}, entry);
        }
{% endif %}
    }
    if present & first & (member == 0u) & (failed | {{ "true" if whole else "false" }}) {
        store_failed(matrix, u32(failed));
    }
}

// One step of LU with partial pivoting on a panel, which is cut into strips of WIDTH columns.
//
// A workgroup holds a strip in registers, ROWS rows to a thread. It repeats the eliminations of
// strip `step - 1`; the one that holds strip `step` then factors it. Rows do not move until the
// panel is finished: `places` says where each belongs, in one half for even steps and one for odd,
// and `sources` which row each pivot is in.
{% from "linalg/macros.wgsl" import at, each with context %}

const ROWS = {{ rows }}u;
const WIDTH = {{ width }}u;

// Two pivot rows, so that one barrier is enough for a repeated elimination.
var<workgroup> pivot_rows: array<array<T, WIDTH>, 2>;
var<workgroup> bids: array<atomic<u32>, WIDTH>;
var<workgroup> vacated: i32;

var<private> cells: array<array<T, WIDTH>, ROWS>;
// A row past the end has place -1, and so counts as finished.
var<private> places: array<i32, ROWS>;
var<private> fetched: array<T, ROWS>;

// Rows past the end repeat the last, which spares the loads a guard.
fn position_of(matrix: u32, thread: u32, i: u32, column: u32) -> u32 {
    return matrix * p.a_matrix + column * p.a_column + min(i * THREADS + thread, p.rows - 1u);
}

fn fetch(matrix: u32, thread: u32, column: u32) {
    {% call each("i", rows) %}
    fetched[i] = load_a(position_of(matrix, thread, i, column));
    {% endcall %}
}

fn repeat_eliminations(matrix: u32, thread: u32, first: u32) {
    for (var k = first; k < first + WIDTH; k++) {
        var factors = fetched;
        fetch(matrix, thread, min(k + 1u, first + WIDTH - 1u));
        {% call each("i", rows) %}
        if places[i] == i32(k) {
            pivot_rows[k % 2u] = cells[i];
        }
        {% endcall %}
        workgroupBarrier();
        var top = pivot_rows[k % 2u];
        {% call each("i", rows) %}
        let factor = T(select(0, -factors[i], bool(places[i] > i32(k))));
        {% call each("j", width) %}
        cells[i][j] = T(fma(factor, top[j], cells[i][j]));
        {% endcall %}
        {% endcall %}
    }
}

// Shares the row with the largest first element among those not yet used, and gives it place k.
fn choose_pivot(matrix: u32, thread: u32, k: u32) {
    var bid = 0u;
    {% call each("i", rows) %}
    bid = max(bid, select(0u, pivot_bid_T(cells[i][0], i), places[i] >= i32(k)));
    {% endcall %}
    let best = bidder_T(bid);
    bid = select(0u, rebid_T(bid, thread), bid != 0u);
{% if SUBGROUP %}
    bid = subgroupMax(bid);
{% endif %}
    if thread % {{ SUBGROUP or 1 }}u == 0u {
        atomicMax(&bids[k % WIDTH], bid);
    }
    workgroupBarrier();
    let won = thread == bidder_T(atomicLoad(&bids[k % WIDTH]));
    if won {
        {% call each("i", rows) %}
        if i == best {
            pivot_rows[0] = cells[i];
            vacated = places[i];
        }
        {% endcall %}
    }
    workgroupBarrier();
    let free = vacated;
    let chosen = select(ROWS, best, won);
    {% call each("i", rows) %}
    places[i] = select(select(places[i], free, places[i] == i32(k)), i32(k), i == chosen);
    {% endcall %}
    if won {
        let pivot = T(select(pivot_rows[0][0], 0, vanishes(pivot_rows[0][0])));
        store_sources(matrix * p.columns + k, best * THREADS + thread);
        store_pivots(matrix * p.pivots_matrix + k, T(select(-pivot, pivot, bool(free == i32(k)))));
    }
}

// A finished column goes to memory and the others move left, so the loop needs no unrolling.
fn factor_strip(matrix: u32, thread: u32, left: u32) {
    for (var k = left; k < min(left + WIDTH, p.columns); k++) {
        choose_pivot(matrix, thread, k);
        var top = pivot_rows[0];
        let pivot = pivot_T(top[0]);
        {% call each("i", rows) %}
        let below = places[i] > i32(k);
        let factor = T(select(0, over_pivot(cells[i][0], pivot), below));
        if places[i] >= 0 {
            store_a(position_of(matrix, thread, i, k), T(select(cells[i][0], factor, below)));
        }
        {% call each("j", width - 1) %}
        cells[i][j] = T(fma(-factor, top[j + 1u], cells[i][j + 1u]));
        {% endcall %}
        {% endcall %}
    }
}

fn run(group: u32, thread: u32) {
    let strips = (p.columns + WIDTH - 1u) / WIDTH;
    let active_strips = select(strips - p.step, 1u, p.step == 0u);
    let matrix = group / active_strips;
    let left = (p.step + group % active_strips) * WIDTH;

    if thread < WIDTH {
        atomicStore(&bids[thread], 0u);
    }
    {% call each("i", rows) %}
    let row = i * THREADS + thread;
    places[i] = select(-1, i32(row), row < p.rows);
    if (p.step > 0u) & (row < p.rows) {
        places[i] = i32(load_places((2u * matrix + p.step % 2u) * p.rows + row));
    }
    {% call each("j", width) %}
    cells[i][j] = load_a(position_of(matrix, thread, i, min(left + j, p.columns - 1u)));
    {% endcall %}
    {% endcall %}
    if p.step > 0u {
        fetch(matrix, thread, (p.step - 1u) * WIDTH);
        repeat_eliminations(matrix, thread, (p.step - 1u) * WIDTH);
    }
    workgroupBarrier();

    // The zero keeps the compiler from holding every address in a register since the loads.
    let same_thread = thread + p.zero;
    if left == p.step * WIDTH {
        factor_strip(matrix, same_thread, left);
        {% call each("i", rows) %}
        if places[i] >= 0 {
            let half = 2u * matrix + (p.step + 1u) % 2u;
            store_places(half * p.rows + i * THREADS + same_thread, u32(places[i]));
        }
        {% endcall %}
    } else {
        {% call each("i", rows) %}
        {% call each("j", width) %}
        if (places[i] >= 0) & (left + j < p.columns) {
            store_a(position_of(matrix, same_thread, i, left + j), cells[i][j]);
        }
        {% endcall %}
        {% endcall %}
    }
}

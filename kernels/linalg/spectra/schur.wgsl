// One round of the small-bulge multishift QR algorithm, after Braman, Byers and Mathias.
//
// A workgroup has a Hessenberg matrix, and takes it towards a triangle with blocks of one or two
// rows on its diagonal. In a round it loads one window of the diagonal and does one of three tasks:
//   SOLVE   sweeps until the window is done, if the lowest unfinished block fits;
//   SAMPLE  does that to a copy of the block's last rows, whose eigenvalues become the shifts;
//   CHASE   moves a chain of bulges through the window.
// It leaves the change of basis in `turn`, which `propagate.wgsl` applies outside the window.
const WINDOW = {{ window }}u;
const BULGES = {{ bulges }}u;
const LANES = THREADS / BULGES;
{% include "linalg/spectra/common.wgsl" %}
{% include "linalg/spectra/compact.wgsl" %}
{% include "linalg/spectra/pair.wgsl" %}
{% include "linalg/spectra/bulges.wgsl" %}

const SOLVE = 0;
const SAMPLE = 1;
const CHASE = 2;
const DONE = 3;
const CHAIN = 3 * i32(BULGES - 1u);
// These keep a round within Mesa 22's turns, of which a step with looped products takes 300.
const MAX_STEPS = {{ 1536 if T.native or T.kind == "f" else 128 }};
const MAX_TRIES = 90;

// What lasts from round to round. The window that changed comes first, for `propagate.wgsl`.
{% set fields = ("origin", "width", "task", "low", "high", "front", "tries") %}
struct Plan { {{ fields | join(": i32, ") }}: i32 }

fn load_plan(matrix: u32) -> Plan {
    if p.round == 0u {
        return Plan(0, 0, SOLVE, -1, i32(p.n), 0, 0);
    }
    return Plan({% for _ in fields %}load_plans(8u * matrix + {{ loop.index0 }}u), {% endfor %});
}

fn store_plan(matrix: u32, plan: Plan) {
{% for field in fields %}
    store_plans(8u * matrix + {{ loop.index0 }}u, plan.{{ field }});
{% endfor %}
}

fn position(matrix: u32, i: i32, j: i32) -> u32 { return (matrix * p.rows + u32(i)) * p.n + u32(j); }

var<workgroup> ends: array<atomic<i32>, 2>;
var<workgroup> agreed: vec2<i32>;

// Drops the negligible subdiagonal entries above row `below`, and finds the rows of the lowest block
// that has more than two. Without one, both ends are zero.
{% for place in ("matrix", "window") %}
{% macro element(i, j) %}{{ "load_h(position(matrix, %s, %s))" % (i, j) if place == "matrix" else "window[cell(%s, %s)]" % (i, j) }}{% endmacro %}
fn lowest_block_of_{{ place }}(matrix: u32, below: i32, tries: u32, thread: u32) -> vec2<i32> {
    if thread < 2u {
        atomicStore(&ends[thread], 0);
    }
    for (var i = i32(thread) + 1; i < below; i += i32(THREADS)) {
        if is_negligible({{ element("i", "i - 1") }}, {{ element("i - 1", "i - 1") }}, {{ element("i", "i") }}, tries) {
            {{ "store_h(position(matrix, i, i - 1), T(0))" if place == "matrix" else "window[cell(i, i - 1)] = T(0)" }};
        }
    }
    {{ "storageBarrier();" if place == "matrix" }}
    workgroupBarrier();
    for (var i = i32(thread) + 2; i < below; i += i32(THREADS)) {
        if !iszero_T({{ element("i", "i - 1") }}) && !iszero_T({{ element("i - 1", "i - 2") }}) {
            atomicMax(&ends[1], i + 1);
        }
    }
    workgroupBarrier();
    let high = atomicLoad(&ends[1]);
    for (var i = i32(thread) + 1; i < high; i += i32(THREADS)) {
        if iszero_T({{ element("i", "i - 1") }}) {
            atomicMax(&ends[0], i);
        }
    }
    workgroupBarrier();
    if thread == 0u {
        agreed = vec2(atomicLoad(&ends[0]), high);
    }
    return workgroupUniformLoad(&agreed);
}
{% endfor %}

// FXC refuses barriers after an early return here.
fn next_plan(matrix: u32, last: Plan, thread: u32) -> Plan {
    var plan = last;
    if last.task == CHASE {
        plan.origin = max(last.front - CHAIN - 1, last.low);
        plan.width = min(i32(WINDOW), last.high - plan.origin);
    } else {
        let block = lowest_block_of_matrix(matrix, last.high, u32(last.tries), thread);
        plan.tries = select(0, last.tries + 1, all(block == vec2(last.low, last.high)));
        plan.low = block.x;
        plan.high = block.y;
        plan.front = block.x;
        plan.origin = select(block.x, 0, block.y <= i32(WINDOW));
        plan.task = SOLVE;
        if block.y - block.x > i32(WINDOW) {
            plan.task = SAMPLE;
            plan.origin = block.y - 2 * i32(BULGES);
        }
        plan.width = block.y - plan.origin;
    }
    return plan;
}

fn store_pair(matrix: u32, bulge: u32, shifts: Shifts) {
    let at = 3u * (matrix * BULGES + bulge);
    store_shifts(at, shifts.a);
    store_shifts(at + 1u, shifts.d);
    store_shifts(at + 2u, shifts.product);
}

fn load_pair(matrix: u32, bulge: u32) -> Shifts {
    let at = 3u * (matrix * BULGES + bulge);
    return Shifts(load_shifts(at), load_shifts(at + 1u), load_shifts(at + 2u));
}

// Pairs off the eigenvalues of a solved window.
fn choose_shifts(matrix: u32, plan: Plan) {
    var single = -1;
    var bulge = 0u;
    for (var i = plan.width - 1; i >= 0; i--) {
        var shifts = Shifts(window[cell(i, i)], T(0), T(0));
        if i > 0 && !iszero_T(window[cell(i, i - 1)]) {
            shifts.d = window[cell(i - 1, i - 1)];
            shifts.product = T(window[cell(i, i - 1)] * window[cell(i - 1, i)]);
            i--;
        } else if single < 0 {
            single = i;
            continue;
        } else {
            shifts.d = window[cell(single, single)];
            single = -1;
        }
        if plan.tries % 6 == 5 {
            let row = plan.high - 1 - 2 * i32(bulge);
            let corner = position(matrix, row, row);
            shifts = exceptional_shifts(load_h(corner), load_h(corner - 1u), u32(plan.tries) + bulge);
        }
        store_pair(matrix, bulge, shifts);
        bulge++;
    }
}

// Carries out the task, and gives the row that the leading bulge has reached, or for the other tasks
// the end of what is still unfinished. Both count from the window's origin.
fn sweep_window(matrix: u32, plan: Plan, thread: u32) -> i32 {
    var sweep = Sweep(plan.low - plan.origin, plan.high - plan.origin, plan.front - plan.origin, 0, BULGES);
    sweep.stop = select(plan.width - 3, sweep.high + CHAIN - 1, sweep.high == plan.width);
    var tries = 0u;
    for (var steps = 0; steps < MAX_STEPS; steps += sweep.stop - sweep.start + 2) {
        var shifts = Shifts(T(0), T(0), T(0));
        if plan.task == CHASE {
            shifts = load_pair(matrix, thread / LANES);
        } else {
            let block = lowest_block_of_window(matrix, sweep.high, tries, thread);
            if block.y == 0 {
                return 0;
            }
            tries = select(u32(plan.tries), tries + 1u, block.y == sweep.high && steps > 0);
            sweep = Sweep(block.x, block.y, block.x, block.y - 1, 1u);
            if thread < LANES {
                shifts = trailing_shifts(block.y - 1, tries);
            }
        }
        chase(sweep, shifts, plan.width, thread);
        if plan.task == CHASE {
            return sweep.stop;
        }
    }
    return sweep.high;
}

var<workgroup> last_plan: Plan;

fn run(matrix: u32, thread: u32) {
    if thread == 0u {
        last_plan = load_plan(matrix);
    }
    var plan = workgroupUniformLoad(&last_plan);
    if plan.task == DONE {
        if thread == 0u {
            store_plans(8u * matrix + 1u, 0);
        }
        return;
    }
    plan = next_plan(matrix, plan, thread);
    let width = u32(plan.width);
    let corner = position(matrix, plan.origin, plan.origin);
    for (var at = thread; at < width * width; at += THREADS) {
        let i = at / width;
        let j = at % width;
        window[i * ROW + j] = load_h(corner + i * p.n + j);
        window[BASIS + i * ROW + j] = select_T(T(0), T(1), i == j);
    }
    workgroupBarrier();
    let reached = sweep_window(matrix, plan, thread);
    for (var at = thread; at < width * width && plan.task != SAMPLE; at += THREADS) {
        let i = at / width;
        let j = at % width;
        store_h(corner + i * p.n + j, window[i * ROW + j]);
        store_turn((matrix * WINDOW + i) * WINDOW + j, window[BASIS + i * ROW + j]);
    }
    if thread > 0u {
        return;
    }

    if plan.task == SAMPLE {
        choose_shifts(matrix, plan);
        plan.width = 0;
        plan.task = CHASE;
    } else if plan.task == CHASE {
        plan.front = plan.origin + reached;
        plan.task = select(CHASE, SOLVE, plan.origin + plan.width == plan.high);
    } else if plan.origin + reached == 0 {
        plan.task = DONE;
    }
    if plan.tries > MAX_TRIES && plan.task != DONE {
        store_failed(matrix, 1u);
        plan.task = DONE;
    }
    if plan.task != DONE {
        atomic_max_progress(0u, p.round + 1u);
    }
    store_plan(matrix, plan);
}

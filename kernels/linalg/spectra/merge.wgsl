// Divide and conquer for a symmetric tridiagonal matrix, or with `singular` an upper bidiagonal one,
// after Cuppen and after Gu and Eisenstat.
//
// A node is an aligned range of slots. A slot has a value and a column of `q`, whose diagonal blocks
// hold the nodes' vectors. In the basis of its two halves a node is a diagonal matrix plus one of
// rank one, and four phases, each with LANES threads to a slot, find the vectors of that:
//   arrange  sorts the slots whose weight matters; the others are already solved;
//   solve    finds a root of the secular equation;
//   reweigh  finds the weights for which the computed roots are exact, so that vectors are orthogonal;
//   combine  writes the vector as a row of `mix`, in the order of the new values.
// The host then multiplies q by mix. Phase "blocks" does all of that for the nodes up to `p.size`,
// which is 1 for an emulated type.
//
// For singular values, q holds the right vectors and then the left. Every node but the last has one
// row fewer than columns, and its last slot is the null vector. The row between the halves is the
// term of rank one, and the left half's null vector becomes a pole at zero.
{% from "linalg/spectra/limits.wgsl" import eps with context %}
{% include "linalg/spectra/common.wgsl" %}
{% include "linalg/spectra/secular.wgsl" %}

const LANES = {{ team }}u;
const SIDES = {{ 2 if singular else 1 }}u;

// The rows of `work` and of `index`, for each matrix.
const ROWS = 5u;
const VALUE = 0u;
const POLE = 1u;
const WEIGHT = 2u;
const OFFSET = 3u;
const NEW_VALUE = 4u;
const PLACE = 0u;
const KEPT = 1u;
const ORIGIN = 2u;
const COLUMN = 3u;

{% if team > 1 %}
fn total(x: R) -> R { return subgroupAdd(x); }
fn total_product(x: R) -> R { return subgroupMul(x); }
fn total_count(x: u32) -> u32 { return subgroupAdd(x); }
{% else %}
fn total(x: R) -> R { return x; }
fn total_product(x: R) -> R { return x; }
fn total_count(x: u32) -> u32 { return x; }
{% endif %}

// `end` leaves out the null vector. The last node may have no right half: then `middle` is `high`.
struct Node { matrix: u32, low: u32, middle: u32, end: u32, high: u32 }

fn node_of(matrix: u32, slot: u32, size: u32) -> Node {
    let low = slot / size * size;
    let high = min(low + size, p.n);
    let end = high{{ " - u32(high < p.n)" if singular }};
    return Node(matrix, low, min(low + size / 2u, high), end, high);
}

fn cell(node: Node, row: u32, slot: u32) -> u32 { return (node.matrix * ROWS + row) * p.n + slot; }
fn value_of(node: Node, slot: u32) -> R { return load_work(cell(node, VALUE, slot)); }
fn row_of(matrix: u32, side: u32, row: u32) -> u32 {
    return ((matrix * SIDES + side) * p.n + row) * p.n;
}
fn diagonal(matrix: u32, i: u32) -> R { return load_band(2u * (matrix * p.n + i)); }
fn beside(matrix: u32, i: u32) -> R {
    if i >= p.n - 1u {
        return R(0);
    }
    return load_band(2u * (matrix * p.n + i) + 1u);
}

// What joins the halves, in units of the node's `scale`, and the least weight that matters.
struct Link { left: R, right: R, tolerance: R, scale: R, unit: R }

fn link_of(node: Node) -> Link {
    let right = beside(node.matrix, node.middle - 1u);
{% if singular %}
    let left = select_R(R(0), diagonal(node.matrix, node.middle - 1u), node.middle < node.high);
{% else %}
    let left = right;
{% endif %}
    var largest = larger(abs_R(left), abs_R(right));
    for (var i = 0u; i < 4u; i++) {
        let ends = vec4(node.low, node.middle - 1u, min(node.middle, node.high - 1u), node.high - 1u);
        largest = larger(largest, abs_R(value_of(node, ends[i])));
    }
    let exponent = exponent_R(largest) + 1;
    let scale = power_of_two_R(exponent);
    let unit = power_of_two_R(-exponent);
{% if singular %}
    return Link(R(left * unit), R(right * unit), R({{ eps }}), scale, unit);
{% else %}
    let size = R(fence(root(abs(right) * unit)));
    return Link(size, copysign_R(size, right), R({{ eps }} / larger(size, R({{ eps }}))), scale, unit);
{% endif %}
}

fn coupling(node: Node, link: Link, slot: u32) -> R {
    let on_left = slot < node.middle;
    let z = load_q(row_of(node.matrix, 0u, node.middle - u32(on_left)) + slot);
    return R(fence(z * select(link.right, link.left, on_left)));
}

fn is_zero_pole(node: Node, slot: u32) -> bool {
    return {{ "slot + 1u == node.middle && node.middle < node.high" if singular else "false" }};
}

// Turns the halves' null vectors into the pole at zero and the node's own null vector.
fn null_rotation(node: Node, link: Link) -> Rotation {
    var right = R(0);
    if node.end < node.high {
        right = coupling(node, link, node.end);
    }
    return rotation_of(coupling(node, link, node.middle - 1u), right);
}

fn equation_of(node: Node) -> Equation {
    let share = R({{ eps * eps / 4 if singular else eps / 2 }} / cast_u32_R(node.high - node.low));
    return Equation(cell(node, 0u, node.low), load_index(cell(node, KEPT, node.low)), share);
}

fn arrange(node: Node, slot: u32, lane: u32) {
    let link = link_of(node);
    let own = value_of(node, slot);
    var kept = 0u;
    var before = 0u;
    var matters = 0u;
    for (var j = node.low + lane; j < node.end; j += LANES) {
        let value = value_of(node, j);
        let counts = is_zero_pole(node, j) || R(abs(coupling(node, link, j)) > link.tolerance);
        let less = R(value < own) || (R(value == own) && j < slot);
        kept += u32(counts);
        before += u32(counts && (less || is_zero_pole(node, j)));
        matters += u32(counts && j == slot);
    }
    kept = total_count(kept);
    before = select(total_count(before), 0u, is_zero_pole(node, slot));
    matters = total_count(matters);
    if lane > 0u {
        return;
    }
    store_index(cell(node, KEPT, slot), kept);
    store_index(cell(node, PLACE, slot), select(NONE, before, matters > 0u));
    store_work(cell(node, NEW_VALUE, slot), own);
    if matters > 0u {
        var z = coupling(node, link, slot);
        if is_zero_pole(node, slot) {
            let length = null_rotation(node, link).length;
            z = larger(length, link.tolerance);
            // Alone, this is the singular value, however small.
            store_work(cell(node, NEW_VALUE, slot), R(length * link.scale));
        }
        store_work(cell(node, POLE, node.low + before), R(own * link.unit));
        store_work(cell(node, WEIGHT, node.low + before), z);
    }
}

// The square of pole j, with its share of the spacing.
fn squared_pole(equation: Equation, j: u32) -> R {
    let pole = pole_of(equation, j);
    return R(fma(pole, pole, cast_u32_R(j) * equation.spacing));
}

fn solve(node: Node, slot: u32, lane: u32) {
    let place = load_index(cell(node, PLACE, slot));
    if place == NONE {
        return;
    }
    let equation = equation_of(node);
    let found = root_above(equation, place, lane);
    if lane > 0u {
        return;
    }
    store_index(cell(node, ORIGIN, node.low + place), found.origin);
    store_work(cell(node, OFFSET, node.low + place), found.offset);
{% if singular %}
    let value = R(root(squared_pole(equation, found.origin) + found.offset));
{% else %}
    let value = R(pole_of(equation, found.origin) + found.offset);
{% endif %}
    if equation.size > 1u || !is_zero_pole(node, slot) {
        store_work(cell(node, NEW_VALUE, slot), R(value * link_of(node).scale));
    }
    if !found.converged {
        store_failed(node.matrix, 1u);
    }
}

fn reweigh(node: Node, slot: u32, lane: u32) {
    let own = load_work(cell(node, NEW_VALUE, slot));
    var column = 0u;
    for (var j = node.low + lane; j < node.end; j += LANES) {
        let value = load_work(cell(node, NEW_VALUE, j));
        column += u32(R(value {{ ">" if singular else "<" }} own) || (R(value == own) && j < slot));
    }
    column = select(node.low + total_count(column), slot, slot >= node.end);
    if lane == 0u {
        store_index(cell(node, COLUMN, slot), column);
    }

    let place = load_index(cell(node, PLACE, slot));
    if place == NONE {
        return;
    }
    // Each root is paired with the pole beyond it, so that no ratio exceeds 1.
    let equation = equation_of(node);
    var square = R(1);
    for (var j = lane; j < equation.size; j += LANES) {
        let origin = load_index(cell(node, ORIGIN, node.low + j));
        var factor = R(gap(equation, origin, place) + load_work(cell(node, OFFSET, node.low + j)));
        if j + 1u < equation.size {
            factor = R(fence(factor / gap(equation, j + u32(j >= place), place)));
        }
        square = R(square * factor);
    }
    square = total_product(square);
    if lane == 0u {
        let z = R(copysign(root(abs(square)), weight_of(equation, place)));
        store_work(cell(node, WEIGHT, node.low + place), z);
    }
}

// Element j of a root's vector, before it is normalised. `size` keeps its square in range.
fn element(equation: Equation, root: Root, side: u32, size: R, j: u32) -> R {
    let x = R(weight_of(equation, j) * fence(size / (root.offset - gap(equation, j, root.origin))));
    if side == 0u {
        return x;
    }
    return select_R(R(x * root_R(squared_pole(equation, j))), size, j == 0u);
}

fn combine(node: Node, slot: u32, lane: u32, side: u32, turn: Rotation) {
    let place = load_index(cell(node, PLACE, slot));
    let row = row_of(node.matrix, side, load_index(cell(node, COLUMN, slot)));
    let turned = {{ "side == 0u" if singular else "false" }};
    if place == NONE {
        for (var j = node.low + lane; j < node.high; j += LANES) {
            var x = select_R(R(0), R(1), j == slot);
            if turned && slot == node.end {
                x = select_R(R(x * turn.c), R(-turn.s), is_zero_pole(node, j));
            }
            store_mix(row + j, x);
        }
        return;
    }
    let equation = equation_of(node);
    let origin = load_index(cell(node, ORIGIN, node.low + place));
    let root = Root(origin, load_work(cell(node, OFFSET, node.low + place)), true);
    var size = root.offset;
    if side == 1u {
        size = select_R(R(size / root_R(squared_pole(equation, origin))), R(1), origin == 0u);
    }
    var square = R(0);
    for (var j = lane; j < equation.size; j += LANES) {
        let x = element(equation, root, side, size, j);
        square = R(fma(x, x, square));
    }
    // On both sides the vector then has the sign that a positive `size` would give.
    let norm = copysign_R(root_R(total(square)), size);
    for (var j = node.low + lane; j < node.high; j += LANES) {
        let is_null = turned && j == node.end;
        let source = select(load_index(cell(node, PLACE, j)), 0u, is_null);
        var x = R(0);
        if source != NONE {
            x = R(element(equation, root, side, size, source) / norm);
        }
        if turned && source == 0u {
            x = R(x * select(turn.c, turn.s, is_null));
        }
        store_mix(row + j, x);
    }
}

fn combine_sides(node: Node, slot: u32, lane: u32, first: u32, spacing: u32) {
    let turn = {{ "null_rotation(node, link_of(node))" if singular else "Rotation(R(1), R(0), R(0))" }};
    for (var side = first; side < SIDES; side += spacing) {
        combine(node, slot, lane, side, turn);
    }
}

// The values change last, since the scale of the node depends on them.
fn commit(node: Node, slot: u32) {
    let column = load_index(cell(node, COLUMN, slot));
    store_work(cell(node, VALUE, column), load_work(cell(node, NEW_VALUE, slot)));
}

{% if phase == "blocks" %}
fn start_leaves(matrix: u32, low: u32, rows: u32, thread: u32) {
    let last = diagonal(matrix, p.n - 1u);
    for (var i = thread; i < SIDES * rows * p.n; i += THREADS) {
        let side = i / (rows * p.n);
        let row = low + i / p.n % rows;
        let at = row_of(matrix, side, row) + i % p.n;
        let one = select_R(R(1), R(-1), side == 1u && row + 1u == p.n && signbit_R(last));
        store_q(at, select_R(R(0), one, i % p.n == row));
        store_spare(at, R(0));
    }
    if thread < rows {
        let slot = low + thread;
{% if singular %}
        let value = select_R(R(0), abs_R(last), slot + 1u == p.n);
{% else %}
        let torn = R(abs(beside(matrix, slot - 1u)) + abs(beside(matrix, slot)));
        let value = R(diagonal(matrix, slot) - torn);
{% endif %}
        store_work((matrix * ROWS + VALUE) * p.n + slot, value);
    }
}

// With `back`, copies the product that the call before made.
fn multiply(matrix: u32, low: u32, rows: u32, size: u32, thread: u32, back: bool) {
    for (var i = thread; i < SIDES * rows * size; i += THREADS) {
        let side = i / (rows * size);
        let row = low + i / size % rows;
        let node = node_of(matrix, row, size);
        let column = node.low + i % size;
        if column >= node.high {
            continue;
        }
        let at = row_of(matrix, side, row);
        if back {
            store_q(at + column, load_spare(at + column));
            continue;
        }
        let on_left = row < node.middle;
        let vector = row_of(matrix, side, column);
        var sum = R(0);
        for (var j = select(node.middle, node.low, on_left); j < select(node.high, node.middle, on_left); j++) {
            sum = R(fma(load_q(at + j), load_mix(vector + j), sum));
        }
        store_spare(at + column, sum);
    }
}

fn run(group: u32, thread: u32) {
    let matrix = group % p.count;
    let low = group / p.count * p.size;
    let rows = min(p.size, p.n - low);
    start_leaves(matrix, low, rows, thread);
{% if R.native %}
    let slot = low + thread % p.size;
    let copy = thread / p.size;
    let leads = thread < rows;
    for (var size = 2u; size < 2u * rows; size *= 2u) {
        let node = node_of(matrix, slot, size);
        storageBarrier();
        if leads { arrange(node, slot, 0u); }
        storageBarrier();
        if leads { solve(node, slot, 0u); }
        storageBarrier();
        if leads { reweigh(node, slot, 0u); }
        storageBarrier();
        if slot < p.n { combine_sides(node, slot, 0u, copy, THREADS / p.size); }
        storageBarrier();
        if leads { commit(node, slot); }
        multiply(matrix, low, rows, size, thread, false);
        storageBarrier();
        multiply(matrix, low, rows, size, thread, true);
    }
{% endif %}
}
{% else %}
fn run(group: u32, thread: u32) {
    let item = group * (THREADS / LANES) + thread / LANES;
    if item < p.count * p.n {
        let slot = item % p.n;
        let node = node_of(item / p.n, slot, p.size);
{% if phase == "combine" %}
        combine_sides(node, slot, thread % LANES, 0u, 1u);
{% elif phase == "commit" %}
        commit(node, slot);
{% else %}
        {{ phase }}(node, slot, thread % LANES);
{% endif %}
    }
}
{% endif %}

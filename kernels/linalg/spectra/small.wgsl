// The whole Hermitian eigenproblem, or the SVD, of small square matrices in workgroup memory.
//
// A workgroup has MEMBERS matrices and SIZE threads for each, one to a row or column. They scale the
// matrix and reduce it to a band by reflectors. Then the first MEMBERS threads, which share a
// subgroup, each make a QR sweep on a band, all threads apply its rotations to their rows of the
// vectors, and so on until every band is diagonal.
{% include "linalg/spectra/common.wgsl" %}
{% include "linalg/spectra/compact.wgsl" %}
{% include "linalg/spectra/entry.wgsl" %}
{% include "linalg/spectra/sweeps.wgsl" %}

const SIZE = {{ size }}u;
const MEMBERS = THREADS / SIZE;
const SIDES = {{ 1 if hermitian else 2 }}u;
const KEPT = {{ "SIDES" if vectors else "0u" }};
// Rows are padded against bank conflicts. The matrices come first, then each side's vectors.
const ROW = SIZE + 1u;
const LAYER = THREADS * ROW;
var<workgroup> tiles: array<T, (1u + KEPT) * LAYER>;
var<workgroup> magnitudes: array<u32, THREADS>;
var<workgroup> blocks: array<Block, MEMBERS>;
var<workgroup> sweeps_made: u32;

// Returns the matrix's magnitude.
fn load_scaled(matrix: u32, corner: u32, lane: u32, thread: u32) -> u32 {
    let rows = select(0u, p.n, matrix < p.count && lane < p.n);
    var magnitude = 0u;
    for (var i = 0u; i < rows; i++) {
        let x = entry(matrix, i, lane);
        tiles[corner + i * ROW + lane] = x;
        magnitude = max(magnitude, magnitude_of(x));
    }
    magnitudes[thread] = magnitude;
    workgroupBarrier();
    for (var i = 0u; i < SIZE; i++) {
        magnitude = max(magnitude, magnitudes[thread - lane + i]);
    }
    for (var i = 0u; i < SIZE; i++) {
        let at = corner + i * ROW + lane;
        let x = rescaled_element(tiles[at], -exponent_of(magnitude));
        tiles[at] = select_T(T(0), x, i < rows && magnitude != NOT_FINITE);
        for (var side = 1u; side <= KEPT; side++) {
            tiles[side * LAYER + at] = select_T(T(0), T(1), i == lane);
        }
    }
    return magnitude;
}

// Where a vector starts in `tiles`, and the distance between its elements.
struct Line { at: u32, step: u32 }

// Multiplies a column by H^H from the left, or with `as_row` a row by H from the right.
// Idle threads call this too: FXC refuses a barrier in a loop that also holds loops which only some
// threads enter.
fn reflect(line: Line, pivot: Line, first: u32, h: Reflector, as_row: bool, busy: bool) {
    let tau = select_T(conj_T(h.tau), h.tau, as_row);
    let scale = select_T(h.scale, conj_T(h.scale), as_row);
    var dot = T(0);
    for (var j = first + 1u; j < p.n; j++) {
        let x = tiles[pivot.at + j * pivot.step];
        dot = T(fma(select(conj(x), x, as_row), tiles[line.at + j * line.step], dot));
    }
    let head = tiles[line.at + first * line.step];
    let change = T(-tau * fma(conj(scale), dot, head));
    let factor = T(change * scale);
    if busy {
        tiles[line.at + first * line.step] = T(head + change);
    }
    for (var j = first + 1u; j < p.n; j++) {
        let x = tiles[pivot.at + j * pivot.step];
        let at = line.at + j * line.step;
        if busy {
            tiles[at] = T(fma(factor, select(x, conj(x), as_row), tiles[at]));
        }
    }
}

fn reflector_along(pivot: Line, first: u32) -> Reflector {
    var rest = R(0);
    for (var j = first + 1u; j < p.n; j++) {
        rest = R(rest + abs2_T(tiles[pivot.at + j * pivot.step]));
    }
    return reflector_of(tiles[pivot.at + first * pivot.step], rest);
}

fn reduce(member: u32, corner: u32, lane: u32) {
    let row = Line(corner + lane * ROW, 1u);
    let column = Line(corner + lane, ROW);
{% if hermitian %}
    for (var k = 0u; k + 1u < p.n; k++) {
        workgroupBarrier();
        let pivot = Line(corner + k, ROW);
        let h = reflector_along(pivot, k + 1u);
        reflect(column, pivot, k + 1u, h, false, lane > k);
        if lane == k {
            beside[k * MEMBERS + member] = h.beta;
        }
        workgroupBarrier();
        for (var layer = 0u; layer <= KEPT; layer++) {
            reflect(Line(row.at + layer * LAYER, 1u), pivot, k + 1u, h, true, layer > 0u || lane > k);
        }
    }
    diagonal[lane * MEMBERS + member] = real_T(tiles[row.at + lane]);
{% else %}
    // Rows are reflected as the columns of the transpose, so the right vectors are Vh's rows.
    for (var step = 0u; step + 1u < 2u * p.n; step++) {
        workgroupBarrier();
        let k = step / 2u;
        let side = step % 2u;
        let along = select(ROW, 1u, side == 1u);
        let pivot = Line(corner + k * (ROW + 1u - along), along);
        let h = reflector_along(pivot, k + side);
        let line = Line(select(column.at, row.at, side == 1u), along);
        reflect(line, pivot, k + side, h, false, lane > k);
        if lane == k && side == 0u {
            diagonal[k * MEMBERS + member] = h.beta;
        } else if lane == k {
            beside[k * MEMBERS + member] = h.beta;
        }
        if KEPT > 0u {
            reflect(Line(row.at + (side + 1u) * LAYER, 1u), pivot, k + side, h, true, true);
        }
    }
{% endif %}
}

fn rotate_row(side: u32, row: u32, block: Block) {
    var at = (side + 1u) * LAYER + row + block.first / MEMBERS;
    var x = tiles[at];
    for (var i = block.first; i < block.last; i += MEMBERS) {
        let c = cosines[side * SIZE * MEMBERS + i];
        let s = sines[side * SIZE * MEMBERS + i];
        let y = tiles[at + 1u];
        tiles[at] = T(scaled(x, c) + scaled(y, s));
        x = T(scaled(y, c) - scaled(x, s));
        at++;
    }
    tiles[at] = x;
}

fn diagonalise(member: u32, row: u32, thread: u32) {
    var last = (p.n - 1u) * MEMBERS + thread;
    var tries = 0u;
    if thread == 0u {
        sweeps_made = 0u;
    }
    for (var count = 1u; count < 12u * p.n + 30u; count++) {
        workgroupBarrier();
        if thread < MEMBERS {
            let block = next_block(thread, last, tries);
            tries = select(0u, tries + 1u, block.last == last);
            last = block.last;
            blocks[thread] = block;
            if block.first < block.last {
                sweep(block);
                sweeps_made = count;
            }
        }
        if workgroupUniformLoad(&sweeps_made) != count {
            break;
        }
        for (var side = 0u; side < KEPT; side++) {
            rotate_row(side, row, blocks[member]);
        }
    }
    workgroupBarrier();
}

fn sort_key(at: u32) -> R { return {{ "diagonal[at]" if hermitian else "R(-abs(diagonal[at]))" }}; }

fn run(group: u32, thread: u32) {
    let member = thread / SIZE;
    let lane = thread % SIZE;
    let matrix = group * MEMBERS + member;
    let corner = member * SIZE * ROW;
    let magnitude = load_scaled(matrix, corner, lane, thread);
    reduce(member, corner, lane);
    diagonalise(member, corner + lane * ROW, thread);
    if matrix >= p.count || lane >= p.n {
        return;
    }

    if lane == 0u {
        store_failed(matrix, u32(magnitude == NOT_FINITE || blocks[member].last != member));
    }
    let own = sort_key(lane * MEMBERS + member);
    var rank = 0u;
    for (var j = 0u; j < p.n; j++) {
        let other = sort_key(j * MEMBERS + member);
        rank += u32(R(other < own) || (R(other == own) && j < lane));
    }
    let value = {{ "own" if hermitian else "abs_R(own)" }};
    store_values(matrix * p.n + rank, rescaled(value, exponent_of(magnitude)));
{% if vectors %}
    let negated = {{ "false" if hermitian else "signbit_R(diagonal[lane * MEMBERS + member])" }};
    for (var i = 0u; i < p.n; i++) {
        let at = corner + i * ROW + lane;
        let x = tiles[LAYER + at];
        store_left((matrix * p.n + i) * p.n + rank, select_T(x, T(-x), negated));
    {% if not hermitian %}
        store_right((matrix * p.n + i) * p.n + rank, tiles[2u * LAYER + at]);
    {% endif %}
    }
{% endif %}
}

// Householder QR of each block of HEIGHT rows of a stack of thin matrices, one team a block.
//
// Columns are scaled by powers of two so that their squares neither overflow nor underflow. A step
// multiplies the pivot column's tail with every column, itself included, so that one sum gives both
// its norm and the weights. The reflector and a row of the triangle go straight to memory, with
// LAPACK's signs. The triangles of a matrix's blocks are stacked, each padded to WIDTH rows.
{% from "linalg/macros.wgsl" import at, each with context %}
{% include "linalg/tile.wgsl" %}
{% set share = [tile.rows // tile.across, 1] | max %}

struct Reflector { tau: T, scale: T, diagonal: R }

var<workgroup> peaks: array<atomic<u32>, TEAMS * WIDTH>;
var<workgroup> pivot_row: array<T, TEAMS * WIDTH>;
var<workgroup> scales: array<T, TEAMS>;

// Reflects (head, tail) onto (diagonal, 0). Its vector is (1, scale * tail).
fn reflector_of(head: T, tail_squared: R) -> Reflector {
    let off_axis = R(tail_squared + imag_T(head) * imag_T(head));
    // Less than this is far below the rounding error of a scaled column, and its sum is inexact.
    if is_below_R(off_axis, {{ R.info.minexp + R.info.nmant + 12 }}) {
        return Reflector(T(0), T(0), real_T(head));
    }
    let diagonal = R(-copysign(root(tail_squared + abs2_T(head)), real_T(head)));
    let gap = T(head - cast_R_T(diagonal));
    return Reflector(scaled_T(gap, R(-1 / diagonal)), T(1 / gap), diagonal);
}

fn column_shift(slot: u32) -> i32 {
    let exponent = word_exponent_T(atomicLoad(&peaks[slot]));
    return min({{ R.info.maxexp // 2 - 9 }} - exponent, {{ R.info.maxexp - 2 }});
}

fn load_block(thread: u32, start: u32, rows: u32) {
    let first_slot = thread / TEAM * WIDTH;
    if thread % TEAM < WIDTH {
        atomicStore(&peaks[first_slot + thread % TEAM], 0u);
    }
    {% call each("j", tile.columns) %}
    {% call each("i", tile.rows) %}
    cells[j][i] = T(0);
    if (row_of(thread, i) < rows) & (column_of(thread, j) < p.columns) {
        cells[j][i] = load_a(start + {{ at("a", "0u", "row_of(thread, i)", "column_of(thread, j)") }});
    }
    {% endcall %}
    {% endcall %}
    workgroupBarrier();
    {% call each("j", tile.columns) %}
    var peak = 0u;
    {% call each("i", tile.rows) %}
    peak = max(peak, size_word_T(cells[j][i]));
    {% endcall %}
    atomicMax(&peaks[first_slot + column_of(thread, j)], peak);
    {% endcall %}
    workgroupBarrier();
    {% call each("j", tile.columns) %}
    let shift = column_shift(first_slot + column_of(thread, j));
    {% call each("i", tile.rows) %}
    cells[j][i] = magnified_T(cells[j][i], shift);
    {% endcall %}
    {% endcall %}
}

// Shares row k, and the part of column k below it.
fn share_pivots(thread: u32, k: u32) {
    {% call each("j", tile.columns) %}
    if column_of(thread, j) == k {
        {% call each("i", tile.rows) %}
        let below = (i * DOWN >= WIDTH) | (row_of(thread, i) > k);
        vectors[thread / ACROSS * VECTOR_PITCH + i] = T(select(0, cells[j][i], below));
        {% endcall %}
    }
    {% endcall %}
    {% call each("i", [tile.rows, [tile.width // tile.down, 1] | max] | min) %}
    if row_of(thread, i) == k {
        {% call each("j", tile.columns) %}
        pivot_row[thread / TEAM * WIDTH + column_of(thread, j)] = cells[j][i];
        {% endcall %}
    }
    {% endcall %}
}

fn run(group: u32, thread: u32) {
    let team = thread / TEAM;
    let member = thread % TEAM;
    let job = group * TEAMS + team;
    let matrix = job / p.blocks;
    let block = job % p.blocks;
    let present = matrix < p.count;
    load_block(thread, {{ at("a", "matrix", "block * HEIGHT") }}, select(0u, p.rows - block * HEIGHT, present));

    // Between the sums and the update, each of the first threads serves one column.
    let slot = team * WIDTH + member % WIDTH;
    let shift = column_shift(slot);
    let top = block * WIDTH;
    let r_rows = select(0u, min(p.r_rows - top, WIDTH), present & (member < p.columns));

    for (var k = 0u; k < p.steps; k++) {
        share_pivots(thread, k);
        workgroupBarrier();
        var tail: array<T, {{ share }}>;
        {% call each("n", share) %}
        tail[n] = vectors[vector_slot(thread, (n * TEAM + member) % HEIGHT)];
        {% endcall %}
        multiply_columns(thread, k, p.columns);
        workgroupBarrier();

        if member < WIDTH {
            let reflector = reflector_of(pivot_row[team * WIDTH + k], real_T(column_product(thread, k)));
            let overlap = T(fma(conj(reflector.scale), column_product(thread, member), pivot_row[slot]));
            let weight = T(conj(reflector.tau) * overlap);
            weights[slot] = T(select(0, reflector.scale * weight, bool(member > k)));
            var entry = T(select(0, pivot_row[slot] - weight, bool(member > k)));
            if member == k {
                entry = cast_R_T(reflector.diagonal);
                scales[team] = reflector.scale;
                if present {
                    store_tau({{ at("tau", "matrix", "block", "k") }}, reflector.tau);
                }
            }
            if k < r_rows {
                store_r({{ at("r", "matrix", "top + k", "member") }}, diminished_T(entry, shift));
            }
        }
        workgroupBarrier();

        subtract_from_columns(thread, k + 1u, p.columns);
        {% call each("n", share) %}
        let row = n * TEAM + member;
        if present & (row < HEIGHT) {
            store_v({{ at("v", "matrix", "block", "row", "k") }}, T(tail[n] * scales[team]));
        }
        {% endcall %}
    }
    for (var k = p.steps; k < r_rows; k++) {
        store_r({{ at("r", "matrix", "top + k", "member") }}, T(0));
    }
}

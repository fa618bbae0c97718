// Applies the reflectors of each block of rows to the same rows of another matrix, in place.
//
// A team keeps WIDTH columns of a block in registers while all its reflectors pass by, each fetched
// a step ahead. Higher in a tree, a block's rows are runs of 2^run_bits, `run_stride` rows apart.
// Only the first `known` rows of a block are read; the rest count as zero, or as the identity's.
{% from "linalg/macros.wgsl" import at, each with context %}
{% include "linalg/tile.wgsl" %}
{% set share = [tile.rows // tile.across, 1] | max %}

var<private> fetched: array<T, {{ share }}>;
var<private> fetched_tau: T;

// The adjoint takes the reflectors in their own order. Steps past the last repeat it.
fn reflector_at(step: u32) -> u32 {
    let k = min(step, p.steps - 1u);
    return select(p.steps - 1u - k, k, p.adjoint != 0u);
}

fn fetch(thread: u32, matrix: u32, block: u32, rows: u32, k: u32) {
    fetched_tau = load_tau({{ at("tau", "matrix", "block", "k") }});
    {% call each("n", share) %}
    let row = n * TEAM + thread % TEAM;
    fetched[n] = T(select(0, 1, bool(row == k)));
    if (row > k) & (row < rows) {
        fetched[n] = load_v({{ at("v", "matrix", "block", "row", "k") }});
    }
    {% endcall %}
}

// Shares the fetched vector, and gives its tau.
fn share_fetched(thread: u32) -> T {
    {% call each("n", share) %}
    let row = n * TEAM + thread % TEAM;
    if row < HEIGHT {
        vectors[vector_slot(thread, row)] = fetched[n];
    }
    {% endcall %}
    return T(select(fetched_tau, conj(fetched_tau), bool(p.adjoint != 0u)));
}

fn true_row(block: u32, row: u32) -> u32 {
    let index = block * HEIGHT + row;
    return (index >> p.run_bits) * p.run_stride + (index & ((1u << p.run_bits) - 1u));
}

fn run(group: u32, thread: u32) {
    let member = thread % TEAM;
    let job = group * TEAMS + thread / TEAM;
    let strips = (p.columns + WIDTH - 1u) / WIDTH;
    let left = job % strips * WIDTH;
    let block = job / strips % p.blocks;
    let present = job / strips / p.blocks < p.count;
    let matrix = select(0u, job / strips / p.blocks, present);
    let rows = select(0u, min(p.rows - block * HEIGHT, HEIGHT), present);
    let columns = p.columns - left;

    fetch(thread, matrix, block, rows, reflector_at(0u));
    {% call each("i", tile.rows) %}
    let row = true_row(block, row_of(thread, i));
    {% call each("j", tile.columns) %}
    let column = left + column_of(thread, j);
    cells[j][i] = T(select(0, 1, bool((p.identity != 0u) & (row + p.first_row == column))));
    if (row_of(thread, i) < min(rows, p.known)) & (column < p.columns) {
        cells[j][i] = load_c({{ at("c", "matrix", "row", "column") }});
    }
    {% endcall %}
    {% endcall %}
    var tau = share_fetched(thread);
    fetch(thread, matrix, block, rows, reflector_at(1u));
    workgroupBarrier();

    for (var step = 0u; step < p.steps; step++) {
        multiply_columns(thread, 0u, columns);
        workgroupBarrier();
        if member < WIDTH {
            weights[thread / TEAM * WIDTH + member] = T(tau * column_product(thread, member));
        }
        tau = share_fetched(thread);
        fetch(thread, matrix, block, rows, reflector_at(step + 2u));
        workgroupBarrier();
        subtract_from_columns(thread, 0u, columns);
    }

    // The zero keeps the compiler from holding every address in a register since the loads.
    let same_thread = thread + p.zero;
    {% call each("i", tile.rows) %}
    let row = true_row(block, row_of(same_thread, i));
    {% call each("j", tile.columns) %}
    let column = left + column_of(same_thread, j);
    if (row_of(same_thread, i) < rows) & (column < p.columns) {
        store_c({{ at("c", "matrix", "row", "column") }}, cells[j][i]);
    }
    {% endcall %}
    {% endcall %}
}

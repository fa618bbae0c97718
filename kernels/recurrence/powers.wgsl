// A workgroup finds the matrix that advances a cascade's state by one sample of zero, and squares it
// again and again. A complex number counts as two real ones.
{% include "recurrence/extended.wgsl" %}

const PARTS = {{ parts }}u;
const ORDER = BLOCK / PARTS;
const MATRIX = 3u * SIZE * SIZE;
// With this exponent, every state but zero overflows.
const HUGE = 4096;

fn store_entry(at: u32, value: Pair_T, exponent: i32) {
    let is_plain = iszero_T(value.high) || !isfinite_T(value.high);
    let shift = select(max(exponent_T(value.high), -exponent), 0, is_plain);
    let scaled = times_power(value, -shift);
    let kept = select(min(exponent + shift, HUGE), 0, is_plain);
    store_powers(at, scaled.high);
    store_powers(at + 1u, scaled.low);
    // The exponent rides in the fraction of a normal number, whose bits every adapter keeps.
    store_powers(at + 2u, with_high_word_T(T(1), high_word_T(T(1)) | u32(kept)));
}

// Column j is where one step takes the jth unit state.
fn first_column(taps: u32, matrix: u32, j: u32) {
    let zero = Pair_T(T(0), T(0));
    // The parts of a section's input, and then of its output.
    var signals = array(zero, zero, zero, zero);
    for (var section = p.zero; section < SIZE / BLOCK; section++) {
        let own = taps + section * (2u * ORDER + 1u) * PARTS;
        // The output comes first, and then the new states.
        for (var n = p.zero; n < BLOCK + PARTS; n++) {
            let k = n / PARTS;
            let part = n % PARTS;
            let carried = n < BLOCK && section * BLOCK + n == j;
            var sum = Sum(select_T(T(0), T(1), carried), T(0), T(0));
            for (var term = p.zero; term < select(2u, 1u, k == 0u) * PARTS; term++) {
                let side = term / PARTS;
                let other = term % PARTS;
                let tap = load_taps(own + (side * ORDER + k) * PARTS + (part ^ other));
                let signed = negate_if_T(tap, (side == 1u) != (other > part));
                sum = accumulated(sum, Pair_T(signed, T(0)), signals[2u * side + other]);
            }
            let value = rounded(sum);
            if k == 0u {
                signals[2u + part] = value;
            } else {
                store_entry(matrix + 3u * ((section * BLOCK + n - PARTS) * SIZE + j), value, 0);
            }
        }
        signals[0] = signals[2];
        signals[1] = signals[3];
    }
}

fn square(matrix: u32, i: u32, j: u32) {
    let start = j / BLOCK * BLOCK;
    var exponent = 0;
    for (var k = start; k < section_end(i); k++) {
        let a = entry(matrix + 3u * (i * SIZE + k));
        let b = entry(matrix + 3u * (k * SIZE + j));
        let vanishes = iszero_T(a.value.high) || iszero_T(b.value.high);
        exponent = max(exponent, select(a.exponent + b.exponent, 0, vanishes));
    }
    var sum = Sum(T(0), T(0), T(0));
    for (var k = start; k < section_end(i); k++) {
        let a = entry(matrix + 3u * (i * SIZE + k));
        let b = entry(matrix + 3u * (k * SIZE + j));
        sum = accumulated(sum, a.value, times_power(b.value, min(a.exponent + b.exponent - exponent, 0)));
    }
    store_entry(matrix + MATRIX + 3u * (i * SIZE + j), rounded(sum), exponent);
}

fn run(group: u32, thread: u32) {
    let first = group * p.levels * MATRIX;
    if thread < SIZE {
        first_column(group * (SIZE / BLOCK) * (2u * ORDER + 1u) * PARTS, first, thread);
    }
    for (var level = 0u; level + 1u < p.levels; level++) {
        storageBarrier();
        for (var start = 0u; start < SIZE * SIZE; start += THREADS) {
            let n = start + thread;
            if n < SIZE * SIZE {
                square(first + level * MATRIX, n / SIZE, n % SIZE);
            }
        }
    }
}

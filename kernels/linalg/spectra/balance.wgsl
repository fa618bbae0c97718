// Balances a matrix for `eig` by a permutation and by powers of two, with a thread for each index.
//
// Phase "adjust" is one round, which reads one half of `state` and writes the other. An index whose
// row or column is zero off the diagonal, among those that are left, goes to the bottom or the top:
// its eigenvalue is then exact. Any other moves half way to making its row's and its column's largest
// entries equal; the neighbours move too. All of it is integer arithmetic on logarithms.
// Phase "order" then gives each index its place and exponent, and "apply" writes the new matrix.
{% include "linalg/spectra/common.wgsl" %}
{% include "linalg/spectra/entry.wgsl" %}

// Logarithms count sixteenths of a bit.
const BIT = 16;
const ABSENT = -0x10000000;
const LEFT = 0x40000000;
const SCALING_ROUNDS = 128u;

fn logarithm(x: T) -> i32 {
    let word = max(high_word_R(real_T(x)) << 1u, high_word_R(imag_T(x)) << 1u);
    return select(i32(word >> {{ R.info.nmant % 32 - 3 }}u), ABSENT, iszero_T(x));
}

{% if phase != "apply" %}
// Indices end in the order of their keys.
struct Index { key: i32, shift: i32 }

fn state_at(round: u32, matrix: u32, i: u32) -> u32 {
    return 2u * ((round % 2u * p.count + matrix) * p.n + i);
}

fn index_of(matrix: u32, i: u32) -> Index {
    if p.round == 0u {
        return Index(LEFT, 0);
    }
    let at = state_at(p.round, matrix, i);
    return Index(load_state(at), load_state(at + 1u));
}
{% endif %}

{% if phase == "adjust" %}
fn adjust(matrix: u32, i: u32) {
    var own = index_of(matrix, i);
    var largest = vec2(ABSENT);
    var linked = vec2(false);
    for (var j = 0u; j < select(0u, p.n, own.key == LEFT); j++) {
        let other = index_of(matrix, j);
        let sizes = vec2(logarithm(entry(matrix, i, j)), logarithm(entry(matrix, j, i)));
        largest = max(largest, sizes + vec2(1, -1) * (other.shift - own.shift));
        if other.key == LEFT && j != i {
            linked |= sizes != vec2(ABSENT);
        }
    }
    let excess = largest.x - largest.y;
    if own.key == LEFT && !all(linked) {
        own.key = select(0x7fffffff - i32(p.round), i32(p.round), linked.x);
        atomic_max_progress(0u, p.round + 1u);
    } else if abs(excess) >= 2 * BIT && p.scaling != 0u && p.round < SCALING_ROUNDS {
        own.shift += excess / 4;
        atomic_max_progress(0u, p.round + 1u);
        atomic_max_progress(1u, 1u);
    }
    let at = state_at(p.round + 1u, matrix, i);
    store_state(at, own.key);
    store_state(at + 1u, own.shift);
}
{% elif phase == "order" %}
fn whole_bits(shift: i32) -> i32 { return (shift + BIT / 2) >> 4u; }

fn order(matrix: u32, i: u32) {
    let own = index_of(matrix, i);
    var place = 0;
    var magnitude = 0;
    for (var j = 0u; j < p.n; j++) {
        let other = index_of(matrix, j);
        place += i32(other.key < own.key || (other.key == own.key && j < i));
        let size = logarithm(entry(matrix, i, j)) >> 4u;
        let balanced = min(size + whole_bits(other.shift) - whole_bits(own.shift), i32(NOT_FINITE) - 1);
        magnitude = max(magnitude, select(balanced, size, size == i32(NOT_FINITE)));
    }
    store_moves(2u * (matrix * p.n + i), place);
    store_moves(2u * (matrix * p.n + i) + 1u, whole_bits(own.shift));
    atomic_max_magnitudes(matrix, u32(magnitude));
}
{% else %}
// With vectors to find, an identity goes below the matrix.
fn apply(matrix: u32, j: u32) {
    let magnitude = load_magnitudes(matrix);
    let lost = magnitude == NOT_FINITE;
    let column = matrix * p.rows * p.n + u32(load_moves(2u * (matrix * p.n + j)));
    let shift = load_moves(2u * (matrix * p.n + j) + 1u) - exponent_of(magnitude);
    for (var i = 0u; i < p.n; i++) {
        let at = 2u * (matrix * p.n + i);
        let x = rescaled_element(entry(matrix, i, j), shift - load_moves(at + 1u));
        store_out(column + u32(load_moves(at)) * p.n, select_T(x, T(0), lost));
        if p.rows > p.n {
            store_out(column + (p.n + i) * p.n, select_T(T(0), T(1), i == j));
        }
    }
    if j == 0u {
        store_failed(matrix, u32(lost));
    }
}
{% endif %}

fn run(group: u32, thread: u32) {
    let item = group * THREADS + thread;
    if item < p.count * p.n {
        {{ phase }}(item / p.n, item % p.n);
    }
}

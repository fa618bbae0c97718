// The eigenvalues of a triangle with diagonal blocks of one or two rows, and with `vectors` its
// eigenvectors by back substitution, as the rows of `x`.
//
// LANES threads share a vector, and each touches only its own elements. A launch does the blocks that
// end in rows `p.stop` down to `p.start`. A real matrix's conjugate eigenvalues go through the same
// steps, so their vectors are exact conjugates.
{% from "linalg/spectra/limits.wgsl" import tiny, eps with context %}
{% include "linalg/spectra/common.wgsl" %}
{% include "linalg/spectra/pair.wgsl" %}

const LANES = {{ team }}u;

fn element(matrix: u32, i: u32, j: u32) -> T { return load_h((matrix * p.rows + i) * p.n + j); }
fn size_of(z: C) -> R { return R(abs(z.re) + abs(z.im)); }

// Whether rows i - 1 and i form a block.
fn is_joined(matrix: u32, i: u32) -> bool {
    return i > 0u && i < p.n && !iszero_T(element(matrix, i, i - 1u));
}

struct Couple { upper: C, lower: C }

fn exponent_of_couple(x: Couple) -> i32 { return exponent_R(R(size_of(x.upper) + size_of(x.lower))); }
fn shrunk(x: Couple, exponent: i32) -> Couple {
    return Couple(shifted_C(x.upper, -exponent), shifted_C(x.lower, -exponent));
}

// An eigenvalue, and its vector within its own block, which ends at row `last`.
struct Seed { value: C, vector: Couple, last: u32 }

fn seed_of(matrix: u32, k: u32) -> Seed {
    let last = k + u32(is_joined(matrix, k + 1u));
    let d = element(matrix, last, last);
    if !is_joined(matrix, last) {
        return Seed(cast_T_C(d), Couple(C(0), C(1)), last);
    }
    let b = element(matrix, last - 1u, last);
    let c = element(matrix, last, last - 1u);
    let offsets = offsets_of(element(matrix, last - 1u, last - 1u), b, c, d);
    let own = select_C(offsets.far, offsets.near, k == last);
    let other = select_C(offsets.near, offsets.far, k == last);
    // Each row of the block gives the vector. The longer is the more accurate.
    var vector = Couple(own, cast_T_C(c));
    if R(size_of(own) + size_of(cast_T_C(c)) < size_of(other) + size_of(cast_T_C(b))) {
        vector = Couple(cast_T_C(b), C(-other));
    }
    return Seed(C(cast_T_C(d) + own), shrunk(vector, exponent_of_couple(vector)), last);
}

{% if vectors %}
fn total(z: C) -> C { return {{ "C(subgroupAdd(z.re), subgroupAdd(z.im))" if team > 1 else "z" }}; }

// A pivot that is nearly zero, from a repeated eigenvalue, is moved by a rounding error.
fn inverse_of(pivot: C, least: R) -> C {
    return C(1 / select(pivot, cast_R_C(least), R(size_of(pivot) < least)));
}

fn swapped(x: Couple, swap: bool) -> Couple {
    return Couple(select_C(x.upper, x.lower, swap), select_C(x.lower, x.upper, swap));
}

// Elimination with complete pivoting, given the two columns.
fn solve_block(left: Couple, right: Couple, side: Couple, least: R) -> Couple {
    let turned = R(larger(size_of(left.upper), size_of(left.lower)) < larger(size_of(right.upper), size_of(right.lower)));
    let upper = swapped(Couple(left.upper, right.upper), turned);
    let lower = swapped(Couple(left.lower, right.lower), turned);
    let flipped = R(size_of(upper.upper) < size_of(lower.upper));
    let first = swapped(Couple(upper.upper, lower.upper), flipped);
    let second = swapped(Couple(upper.lower, lower.lower), flipped);
    let b = swapped(side, flipped);
    let inverse = inverse_of(first.upper, least);
    let factor = C(first.lower * inverse);
    let y = C((b.lower - factor * b.upper) * inverse_of(C(second.lower - factor * second.upper), least));
    return swapped(Couple(C((b.upper - second.upper * y) * inverse), y), turned);
}

// The elements of the vector at `at` for the block of rows `first` to `last`.
fn substitute(matrix: u32, at: u32, first: u32, last: u32, seed: Seed, lane: u32) -> Couple {
    let own = last + 1u + (lane + LANES - (last + 1u) % LANES) % LANES;
    var sums = Couple(C(0), C(0));
    for (var j = own; j <= seed.last; j += LANES) {
        let x = C(-load_x(at + j));
{% for part, row in (("upper", "first"), ("lower", "last")) %}
    {% if T.kind == "c" %}
        sums.{{ part }} = C(fma(x, element(matrix, {{ row }}, j), sums.{{ part }}));
    {% else %}
        sums.{{ part }} = C(sums.{{ part }} + scaled_C(x, element(matrix, {{ row }}, j)));
    {% endif %}
{% endfor %}
    }
    sums = Couple(total(sums.upper), total(sums.lower));
    let least = larger(R({{ eps }} * size_of(seed.value)), R({{ tiny ** 0.5 }}));
    // A single row counts as a diagonal block with that row twice.
    let corner = select_C(C(0), cast_T_C(element(matrix, last, first)), first < last);
    let beside = select_C(C(0), cast_T_C(element(matrix, first, last)), first < last);
    let left = Couple(C(cast_T_C(element(matrix, first, first)) - seed.value), corner);
    let right = Couple(beside, C(cast_T_C(element(matrix, last, last)) - seed.value));
    let found = solve_block(left, right, sums, least);

    let growth = exponent_of_couple(found);
    if growth < 8 {
        return found;
    }
    for (var j = own; j <= seed.last; j += LANES) {
        store_x(at + j, shifted_C(load_x(at + j), -growth));
    }
    return shrunk(found, growth);
}
{% endif %}

fn run(group: u32, thread: u32) {
    let item = group * (THREADS / LANES) + thread / LANES;
    if item >= p.count * p.n {
        return;
    }
    let matrix = item / p.n;
    let lane = thread % LANES;
    let seed = seed_of(matrix, item % p.n);
    if lane == 0u {
        store_values(item, seed.value);
    }
{% if vectors %}
    for (var end = p.stop; end > p.start; end--) {
        let last = end - 1u;
        if is_joined(matrix, end) {
            continue;
        }
        let first = last - u32(is_joined(matrix, last));
        var found = Couple(C(0), C(0));
        if last == seed.last {
            found = seed.vector;
        } else if last < seed.last {
            found = substitute(matrix, item * p.n, first, last, seed, lane);
        }
        if lane == first % LANES {
            store_x(item * p.n + first, found.upper);
        }
        if lane == last % LANES {
            store_x(item * p.n + last, found.lower);
        }
    }
{% endif %}
}

// Householder's reduction of a Hermitian matrix, with one pass over it for each column.
//
// Step k finishes the update a -= v w^H + w v^H of the step before, and in the same pass multiplies
// the result by the next reflector. Every workgroup works out that reflector for itself, from row k,
// and since it is only a multiple of the row, its norm can be summed beside the products. `carry`
// hands v and y = a v to the next step. Reflectors end below the subdiagonal, and the diagonal and
// subdiagonal alternate in `band`.
{% include "linalg/spectra/common.wgsl" %}
{% include "linalg/spectra/lines.wgsl" %}
{% set unrolled = range(4 if T.cost == 1 else 2 if T.native else 1) %}

struct Update { v: T, w: T }

fn update_at(at: u32, tau: T, pull: R) -> Update {
    let v = load_carry(at);
    return Update(v, T(fma(tau, load_carry(at + p.n), scaled(v, pull))));
}

fn updated(x: T, row: Update, column: Update) -> T {
    return T(fma(-row.v, conj(column.w), fma(-row.w, conj(column.v), x)));
}

// For each line, its element and the reflector's in column k + 1.
var<workgroup> first_elements: array<T, LINES>;
var<workgroup> first_pivots: array<T, LINES>;

fn take_step(k: u32, matrix: u32, part: u32, thread: u32) {
    let n = p.n;
    let seat = seat_of(thread, true);
    // Lines and positions count from the far end, so that they keep their threads and alignment.
    let from_end = part * LINES + seat.line;
    let i = n - 1u - from_end;
    let remaining = n - 1u - k;
    let length = select(0u, remaining, from_end < remaining);
    let earlier = (2u * matrix + k % 2u) * 2u * n;
    let later = (2u * matrix + 1u - k % 2u) * 2u * n;
    let pivot_row = (matrix * n + k) * n;
    let row = (matrix * n + i) * n;

    var product = T(0);
    for (var j = k + seat.along; j < n; j += ALONG) {
        product = T(fma(conj(load_carry(earlier + n + j)), load_carry(earlier + j), product));
    }
    let tau = select_T(T(0), load_tau(matrix * n + max(k, 1u) - 1u), k > 0u);
    let pull = R(-0.5 * abs2_T(tau) * real_T(line_sums(Sums(product, R(0)), seat).dot));
    workgroupBarrier();
    let of_pivot = update_at(earlier + k, tau, pull);
    let of_row = update_at(earlier + min(i, n - 1u), tau, pull);

    var sums = Sums(T(0), R(0));
    var own_pivot = T(0);
    for (var start = seat.along; start < length; start += {{ unrolled | length }}u * ALONG) {
        // All the loads come first: none could be moved above a store.
        {% for u in unrolled %}
        let j{{ u }} = n - 1u - min(start + {{ u }}u * ALONG, length - 1u);
        let of_column{{ u }} = update_at(earlier + j{{ u }}, tau, pull);
        let x{{ u }} = conj_T(updated(load_a(pivot_row + j{{ u }}), of_pivot, of_column{{ u }}));
        let a{{ u }} = updated(load_a(row + j{{ u }}), of_row, of_column{{ u }});
        {% endfor %}
        {% for u in unrolled %}
        if start + {{ u }}u * ALONG < length {
            store_a(row + j{{ u }}, a{{ u }});
            own_pivot = select_T(own_pivot, x{{ u }}, j{{ u }} == i);
            if j{{ u }} == k + 1u {
                first_elements[seat.line] = a{{ u }};
                first_pivots[seat.line] = x{{ u }};
            } else {
                sums = Sums(T(fma(a{{ u }}, x{{ u }}, sums.dot)), R(sums.norm + abs2_T(x{{ u }})));
            }
        }
        {% endfor %}
    }
    sums = line_sums(sums, seat);

    if length > 0u && seat.along == from_end % ALONG {
        let h = reflector_of(first_pivots[seat.line], sums.norm);
        let v = select_T(T(own_pivot * h.scale), T(1), i == k + 1u);
        store_a(row + k, v);
        store_carry(later + i, v);
        store_carry(later + n + i, T(fma(sums.dot, h.scale, first_elements[seat.line])));
        if from_end == 0u {
            store_tau(matrix * n + k, h.tau);
            store_band(2u * (matrix * n + k) + 1u, h.beta);
        }
    }
    if part == 0u && thread == 0u {
        let diagonal = updated(load_a(pivot_row + k), of_pivot, of_pivot);
        store_band(2u * (matrix * n + k), real_T(diagonal));
    }
}

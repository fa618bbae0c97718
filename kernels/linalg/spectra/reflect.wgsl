// Householder's reduction to upper bidiagonal or to Hessenberg form, one side at a step.
//
// Step 2k reflects the columns so as to clear column k. Step 2k + 1 reflects the rows: so as to
// clear row k, or for a similarity by the same reflector. Every workgroup works out the reflector
// for itself, beside its products with the lines. The line that it came from is left as it is, and
// `tau`, `scale` and `band` get an entry for each step.
{% include "linalg/spectra/common.wgsl" %}
{% include "linalg/spectra/lines.wgsl" %}
{% set unrolled = range(4 if T.cost == 1 else 2 if T.native else 1) %}

fn pivot_at(at: u32, on_rows: bool) -> T {
    let x = load_a(at);
    return {{ "select_T(x, conj_T(x), on_rows)" if similarity else "x" }};
}

fn take_step(step: u32, matrix: u32, part: u32, thread: u32) {
    let n = p.n;
    let k = step / 2u;
    let on_rows = step % 2u == 1u;
    let seat = seat_of(thread, on_rows);
    let base = matrix * p.rows * n;
    let along = select(n, 1u, on_rows);
    let across = select(1u, n, on_rows);
    // Lines and positions count from the far end, so that they keep their threads and alignment.
    let from_end = part * LINES + seat.line;
    let line = base + (select(n, p.rows, on_rows) - 1u - from_end) * across;
{% if similarity %}
    let first = k + 1u;
    let exists = from_end < select(n - first, p.rows, on_rows);
    let pivot = base + k;
    let pivot_along = n;
{% else %}
    let first = k + step % 2u;
    let exists = from_end < n - 1u - k;
    let pivot = base + k * across;
    let pivot_along = along;
{% endif %}
    let length = n - 1u - first;
    let lead = pivot_at(pivot + first * pivot_along, on_rows);
    // A thread with no line reads the pivot, and the first of all reports the reflector.
    let source = select(pivot, line, exists);
    let source_along = select(pivot_along, along, exists);
    let head = load_a(source + first * source_along);

    var sums = Sums(T(0), R(0));
    let summed = select(0u, length, exists || from_end == 0u);
    for (var start = seat.along; start < summed; start += {{ unrolled | length }}u * ALONG) {
        {% for u in unrolled %}
        let j{{ u }} = n - 1u - min(start + {{ u }}u * ALONG, length - 1u);
        let x{{ u }} = pivot_at(pivot + j{{ u }} * pivot_along, on_rows);
        let a{{ u }} = load_a(source + j{{ u }} * source_along);
        {% endfor %}
        {% for u in unrolled %}
        if start + {{ u }}u * ALONG < length {
            sums = Sums(T(fma(conj(x{{ u }}), a{{ u }}, sums.dot)), R(sums.norm + abs2_T(x{{ u }})));
        }
        {% endfor %}
    }
    storageBarrier();
    sums = line_sums(sums, seat);
    let h = reflector_of(lead, sums.norm);
    if part == 0u && thread == 0u {
        store_tau(2u * matrix * n + step, h.tau);
        store_scale(2u * matrix * n + step, h.scale);
        store_band(2u * matrix * n + step, h.beta);
    }
    if !exists {
        return;
    }

    let change = T(-conj(h.tau) * fma(conj(h.scale), sums.dot, head));
    let factor = T(change * h.scale);
    if seat.along == 0u {
        store_a(line + first * along, T(head + change));
    }
    for (var start = seat.along; start < length; start += {{ unrolled | length }}u * ALONG) {
        // All the loads come first: none could be moved above a store.
        {% for u in unrolled %}
        let j{{ u }} = n - 1u - min(start + {{ u }}u * ALONG, length - 1u);
        let x{{ u }} = pivot_at(pivot + j{{ u }} * pivot_along, on_rows);
        let a{{ u }} = T(fma(factor, x{{ u }}, load_a(line + j{{ u }} * along)));
        {% endfor %}
        {% for u in unrolled %}
        if start + {{ u }}u * ALONG < length {
            store_a(line + j{{ u }} * along, a{{ u }});
        }
        {% endfor %}
    }
}

// Francis's implicit double-shift QR sweeps on a Hessenberg window in workgroup memory.
//
// A sweep chases a chain of bulges down the diagonal, three rows apart, each with a team of LANES
// threads and two shifts of its own. `basis` gathers the reflectors.
{% from "linalg/spectra/limits.wgsl" import eps, tiny with context %}

const ROW = WINDOW + 1u;
var<workgroup> window: array<T, WINDOW * ROW>;
var<workgroup> basis: array<T, WINDOW * ROW>;

fn cell(i: i32, j: i32) -> u32 { return u32(i) * ROW + u32(j); }
fn size_of(x: T) -> R { return R(abs(real_T(x)) + abs(imag_T(x))); }

// Whether a subdiagonal entry may be dropped. The bounds widen while sweeps make no progress.
fn is_negligible(x: T, above: T, right: T, tries: u32) -> bool {
    let tolerance = R({{ eps / 2 }} * cast_u32_R(min(tries / 4u, 7u) + 1u));
    let floor = R(select({{ tiny ** 0.5 }}, {{ eps }}, bool(tries > 20u)));
    return R(size_of(x) <= larger(R(tolerance * (size_of(above) + size_of(right))), floor));
}

// Two shifts, as the eigenvalues of a block with this diagonal and product of the other entries.
struct Shifts { a: T, d: T, product: T }

// Shifts unrelated to the eigenvalues, which break a cycle.
fn exceptional_shifts(corner: T, beside: T, tries: u32) -> Shifts {
    let size = R(size_of(beside) * (0.75 + 0.125 * cast_u32_R(tries % 7u)));
    let centre = T(corner + cast_R_T(size));
    return Shifts(centre, centre, cast_R_T(R(-0.4375 * size * size)));
}

fn trailing_shifts(last: i32, tries: u32) -> Shifts {
    let a = window[cell(last - 1, last - 1)];
    let b = window[cell(last - 1, last)];
    let c = window[cell(last, last - 1)];
    let d = window[cell(last, last)];
    if tries % 10u == 9u {
        return exceptional_shifts(d, cast_R_T(R(size_of(c) + size_of(window[cell(last - 1, last - 2)]))), tries);
    }
    if tries > 3u {
        // Two shifts may each sit between eigenvalues and favour neither. One taken twice does not.
        let near = offsets_of(a, b, c, d).near;
        if {{ "iszero_R(near.im)" if T.kind == "f" else "true" }} {
            let shift = T(d + {{ "near.re" if T.kind == "f" else "near" }});
            return Shifts(shift, shift, T(0));
        }
    }
    return Shifts(a, d, T(b * c));
}

struct Triple { x: T, y: T, z: T }

// The first column of the product of the two shifted matrices.
fn first_column(k: i32, shifts: Shifts) -> Triple {
    let corner = window[cell(k, k)];
    let below = window[cell(k + 1, k)];
    let offset = T(settle(corner - shifts.a));
    return Triple(
        T(offset * settle(corner - shifts.d) + (window[cell(k, k + 1)] * below - shifts.product)),
        T(below * (offset + settle(window[cell(k + 1, k + 1)] - shifts.d))),
        T(below * window[cell(k + 2, k + 1)]),
    );
}

// I - tau v v^H with v = (1, y, z).
struct Mirror { tau: T, y: T, z: T, beta: R }

fn mirror_of(column: Triple) -> Mirror {
    // A bulge may be far too small to square, and still carry its shifts.
    let magnitude = max(max(magnitude_of(column.x), 1u), max(magnitude_of(column.y), magnitude_of(column.z)));
    let unit = power_of_two_R(-exponent_of(magnitude));
    let y = settle_T(scaled_T(column.y, unit));
    let z = settle_T(scaled_T(column.z, unit));
    let h = reflector_of(settle_T(scaled_T(column.x, unit)), R(abs2_T(y) + abs2_T(z)));
    return Mirror(h.tau, T(y * h.scale), T(z * h.scale), R(h.beta * power_of_two_R(exponent_of(magnitude))));
}

// Multiplies three elements of a row by the mirror. At the bottom there are two, and `z` is zero.
{% for name in ("window", "basis") %}
fn reflect_{{ name }}(at: u32, step: u32, third: u32, h: Mirror) {
    let old = Triple({{ name }}[at], {{ name }}[at + step], {{ name }}[at + third * step]);
    let change = T(-h.tau * fma(old.z, h.z, fma(old.y, h.y, old.x)));
    {{ name }}[at + third * step] = T(fma(change, conj(h.z), old.z));
    {{ name }}[at + step] = T(fma(change, conj(h.y), old.y));
    {{ name }}[at] = T(old.x + change);
}
{% endfor %}

// The block is rows `low` to `high`, which may lie outside the window. The leading bulge takes its
// steps at rows `start` up to `stop`.
struct Sweep { low: i32, high: i32, start: i32, stop: i32, bulges: u32 }

fn chase(sweep: Sweep, shifts: Shifts, width: i32, thread: u32) {
    let bulge = thread / LANES;
    let lane = i32(thread % LANES);
    for (var front = sweep.start; front < sweep.stop; front++) {
        let k = front - 3 * i32(bulge);
        let moves = bulge < sweep.bulges && k >= sweep.low && k + 1 < sweep.high;
        let third = select(1, 2, k + 2 < sweep.high);
        var h = Mirror(T(0), T(0), T(0), R(0));
        if moves {
            var column = Triple(T(0), T(0), T(0));
            if k == sweep.low {
                column = first_column(k, shifts);
            } else {
                let z = select_T(T(0), window[cell(k + third, k - 1)], third == 2);
                column = Triple(window[cell(k, k - 1)], window[cell(k + 1, k - 1)], z);
            }
            h = mirror_of(column);
        }
        workgroupBarrier();
        if moves {
            let adjoint = Mirror(conj_T(h.tau), conj_T(h.y), conj_T(h.z), h.beta);
            for (var j = lane; j < width; j += i32(LANES)) {
                reflect_basis(cell(j, k), 1u, u32(third), h);
                if j >= k {
                    reflect_window(cell(k, j), ROW, u32(third), adjoint);
                }
            }
            if lane <= third && k > sweep.low {
                window[cell(k + lane, k - 1)] = select_T(T(0), cast_R_T(h.beta), lane == 0);
            }
        }
        workgroupBarrier();
        for (var i = lane; moves && i < min(k + 4, sweep.high); i += i32(LANES)) {
            reflect_window(cell(i, k), 1u, u32(third), h);
        }
        workgroupBarrier();
    }
}

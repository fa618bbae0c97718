// Francis's implicit double-shift QR sweeps on a Hessenberg window in workgroup memory.
//
// A sweep chases a chain of bulges down the diagonal, three rows apart, each with a team of LANES
// threads and two shifts of its own. A second square, from BASIS on, gathers the reflectors.
{% from "linalg/macros.wgsl" import each with context %}
{% from "linalg/spectra/limits.wgsl" import eps, tiny with context %}

const ROW = WINDOW + 1u;
const BASIS = WINDOW * ROW;
var<workgroup> window: array<T, 2u * BASIS>;

fn cell(i: i32, j: i32) -> u32 { return u32(i) * ROW + u32(j); }
fn size_of(x: T) -> R { return R(abs(real_T(x)) + abs(imag_T(x))); }

// Whether a subdiagonal entry may be dropped. The bounds widen while sweeps make no progress.
fn is_negligible(x: T, above: T, right: T, tries: u32) -> bool {
    let tolerance = shifted_R(cast_u32_R(min(tries / 4u, 7u) + 1u), {{ -1 - R.info.nmant }});
    let floor = R(select({{ tiny ** 0.5 }}, {{ eps }}, bool(tries > 20u)));
    return R(size_of(x) <= larger(R(tolerance * (size_of(above) + size_of(right))), floor));
}

// Two shifts, as the eigenvalues of a block with this diagonal and product of the other entries.
struct Shifts { a: T, d: T, product: T }

// Shifts unrelated to the eigenvalues, which break a cycle.
fn exceptional_shifts(corner: T, beside: T, tries: u32) -> Shifts {
    let size = R(size_of(beside) * shifted_R(cast_u32_R(tries % 7u + 6u), -3));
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
    let offset = T(fence(corner - shifts.a));
    return Triple(
        T(offset * fence(corner - shifts.d) + (window[cell(k, k + 1)] * below - shifts.product)),
        T(below * (offset + fence(window[cell(k + 1, k + 1)] - shifts.d))),
        T(below * window[cell(k + 2, k + 1)]),
    );
}

// I - tau v v^H with v = (1, y, z).
struct Mirror { tau: T, y: T, z: T, beta: R }

fn mirror_of(column: Triple) -> Mirror {
    // A bulge may be far too small to square, and still carry its shifts.
    let magnitude = max(max(magnitude_of(column.x), 1u), max(magnitude_of(column.y), magnitude_of(column.z)));
    let exponent = exponent_of(magnitude);
    let y = shifted_T(column.y, -exponent);
    let z = shifted_T(column.z, -exponent);
    let h = reflector_of(shifted_T(column.x, -exponent), R(abs2_T(y) + abs2_T(z)));
    return Mirror(h.tau, T(y * h.scale), T(z * h.scale), shifted_R(h.beta, exponent));
}

// Multiplies three elements of a row by the mirror. At the bottom there are two, and `z` is zero.
fn reflect(at: u32, step: u32, third: u32, h: Mirror) {
    let old = Triple(window[at], window[at + step], window[at + third * step]);
    let change = T(-h.tau * fma(old.z, h.z, fma(old.y, h.y, old.x)));
    window[at + third * step] = T(fma(change, conj(h.z), old.z));
    window[at + step] = T(fma(change, conj(h.y), old.y));
    window[at] = T(old.x + change);
}

fn adjoint_if(h: Mirror, wanted: bool) -> Mirror {
    if wanted {
        return Mirror(conj_T(h.tau), conj_T(h.y), conj_T(h.z), h.beta);
    }
    return h;
}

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
        if moves && lane <= third && k > sweep.low {
            window[cell(k + lane, k - 1)] = select_T(T(0), cast_R_T(h.beta), lane == 0);
        }
        // The mirror acts on the window's columns, on the rows of the basis, and on the window's rows.
        {% call each("stage", 3) %}
        let columns = stage == 0u;
        let end = select(width, min(k + 4, sweep.high), stage == 2u);
        for (var j = lane + select(0, k, columns); moves && j < end; j += i32(LANES)) {
            let at = select(cell(j, k), cell(k, j), columns) + select(0u, BASIS, stage == 1u);
            reflect(at, select(1u, ROW, columns), u32(third), adjoint_if(h, columns));
        }
        if !columns {
            workgroupBarrier();
        }
        {% endcall %}
    }
}

// The secular equation 1 + sum(z[j]^2 / (pole[j] - x)) = 0, which has one root above each pole.
//
// A root is held as an offset from the nearer pole, so that its distance to every pole is known to
// full relative accuracy. For singular values the poles are the squares of those in memory. Equal
// poles need no deflation: pole j counts as j * spacing higher, which in all is below rounding.
{% from "linalg/spectra/limits.wgsl" import eps with context %}

// `at` is where the ascending poles and their weights start, in the rows of `work`.
struct Equation { at: u32, size: u32, spacing: R }
struct Root { origin: u32, offset: R, converged: bool }

fn pole_of(equation: Equation, j: u32) -> R { return load_work(POLE * p.n + equation.at + j); }
fn weight_of(equation: Equation, j: u32) -> R { return load_work(WEIGHT * p.n + equation.at + j); }

// Pole j less pole i. The two terms have one sign, so nothing cancels.
fn gap(equation: Equation, j: u32, i: u32) -> R {
    let a = pole_of(equation, j);
    let b = pole_of(equation, i);
    let apart = R({{ "(a - b) * (a + b)" if singular else "a - b" }});
    return R(fence(fma(cast_i32_R(i32(j) - i32(i)), equation.spacing, fence(apart))));
}

// Each iteration fits one pole on either side of the root to the sums and their slopes, and solves
// for the root of that model. Should it leave the bracket or dawdle, the logarithm is bisected.
fn root_above(equation: Equation, pole: u32, lane: u32) -> Root {
    let last = pole + 1u == equation.size;
    // The weights are scaled so that the last root is less than half this far from its pole.
    var width = R(8);
    if !last {
        width = gap(equation, pole + 1u, pole);
    }
    var origin = pole;
    var side = R(1);
    var x = R(0.5 * width);
    var low = R({{ 64 * (R.info.tiny | float) }});
    var high = x;
    for (var iteration = 0u; iteration < {{ 2 * R.bits + 16 }}u; iteration++) {
        // Magnitudes of the sums behind and ahead, and of their slopes times the distance to each side.
        var near = R(0);
        var far = R(0);
        var near_slope = R(0);
        var far_slope = R(0);
        let rest = R(width - x);
        for (var j = lane; j < equation.size; j += LANES) {
            let z = weight_of(equation, j);
            let inverse = R(1 / (side * gap(equation, j, origin) - x));
            let term = R(abs(z * z * inverse));
            if signbit_R(inverse) {
                near = R(near + term);
                near_slope = R(fma(term, fence(-x * inverse), near_slope));
            } else {
                far = R(far + term);
                far_slope = R(fma(term, fence(rest * inverse), far_slope));
            }
        }
        near = total(near);
        far = total(far);
        let unit = R(1 / (1 + near + far));
        var value = R((side + far - near) * unit);
        var behind = R(total(near_slope) * unit);
        var ahead = R(total(far_slope) * unit);
        // The bound widens, since long sums are noisier than it is at first.
        let bound = R({{ eps }} * cast_u32_R(iteration + 1u));
        if R(abs(value) <= bound) || R(high - low <= {{ 2 * eps }} * high) {
            return Root(origin, R(side * x), true);
        }
        if iteration == 0u && R(value < 0) {
            origin += 1u;
            side = R(-1);
            value = R(-value);
            let swapped = behind;
            behind = ahead;
            ahead = swapped;
        }
        if R(value < 0) {
            low = x;
        } else {
            high = x;
        }

        // c - a / y + b / (1 - y) = 0, where y is the offset as a share of the width.
        let share = R(x / width);
        let c = R(value + behind - ahead);
        let a = R(behind * share);
        let b = R(ahead * (1 - share));
        let middle = R(c + a + b);
        let radical = R(root(fma(c - a + b, c - a + b, 4 * a * b)));
        let positive = R(middle > 0);
        let top = R(select(middle - radical, 2 * a, positive));
        let next = R(width * fence(top / select(2 * c, middle + radical, positive)));
        let dawdling = iteration > 8u && iteration % 2u == 1u;
        if isfinite_R(next) && R(low < next && next < high) && !dawdling {
            x = next;
        } else {
            x = R(fence(root(low)) * root(high));
        }
    }
    return Root(origin, R(side * x), false);
}

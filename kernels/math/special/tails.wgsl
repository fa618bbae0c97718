// The lower tail I_x(a, b) of the beta distribution. The gamma distribution is its limit for an
// endless b, and Student's is the case b = 1/2.
//
// The tail is a weight, x^a y^b / B(a, b) with y = 1 - x, times a continued fraction (DiDonato and
// Morris, 1992). That converges quickly below the mean, so above it the sides are swapped and the
// complement is taken. In two cases the fraction is taken at another point, and a series bridges
// the gap: near the mean for large a and b, where it is slow, and where a tiny b would leave the
// complement few digits. The work is then bounded whatever the parameters.
// Types: f64

// (a, x, b x) or (b, y, a y). The product stays finite in the gamma distribution's limit.
struct Side { shape: T, share: T, cross: T }

// `excess` is a y - b x: the distance below the mean, formed by the caller without cancellation.
struct Beta { near: Side, far: Side, excess: T }

fn beta_swapped(at: Beta, swap: bool) -> Beta {
    if swap {
        return Beta(at.far, at.near, neg_T(at.excess));
    }
    return at;
}

// (z + 1)^z e^-z / gamma(z), which varies slowly.
fn gamma_weight(z: T) -> T { return T(z * fit_gamma_weight(4 / (z + 4)) / root(z + 1)); }

// u - log(1 + u), for u between -0.75 and 3.
fn deviance_near_zero(u: T) -> T {
    let s = T(u / (2 + u));
    let square = T(s * s);
    return T(s * fma(-square, fit_atanh(square), u));
}

// `weight` is the weight's logarithm, without the factors of `gamma_weight`.
struct Logarithms { weight: T, ratio: T, log_ratio: T }

// Each of the first `sides` takes a (u - log(1 + u)) + u off the weight's logarithm. One more turn
// finds the ratio that `bridge_from_end` needs on the side `end`.
fn beta_logarithms(whole: Beta, sides: u32, end: u32) -> Logarithms {
    var found = Logarithms(T(-1), T(0), T(0));
    for (var turn = p.zero; turn <= sides; turn++) {
        let last = turn == sides;
        let at = beta_swapped(whole, select(turn, end, last) == 1u);
        let next = T(at.near.shape + 1);
        let u = T(-(at.excess + at.far.share) / next);
        let near = !last & T(u > -0.75 && u < 3);

        // Further out, 1 + u is formed anew, and a power of two brings it back into range.
        found.ratio = T((at.near.cross + select(0, at.near.share, last)) / next + at.near.share);
        let parts = centred_T(found.ratio);
        let reduced = T(select(fence(parts.fraction - 1), u, near));
        let deviance = T(fence(deviance_near_zero(reduced)));
        let logarithm = log_join_T(Logarithm_T(cast_i32_T(parts.exponent), reduced, neg_T(deviance)), T(0));
        found.log_ratio = log_special_T(found.ratio, logarithm);
        if !last {
            found.weight = T(found.weight - fma(at.near.shape, select(u - found.log_ratio, deviance, near), u));
        }
    }
    return found;
}

// The weight over the tail, summed by Steed's method.
fn beta_fraction(at: Beta) -> T {
    let x = at.near.share;
    let slope = T(1 + at.far.share);
    var offset = T(1 + at.excess);
    var shape = at.near.shape;
    var span = T(shape + 1);
    var portion = T(shape / span);
    var sum = T(portion * offset);
    var n = T(0);
    var ratio = T(0);
    var carry = T(1);
    for (var turn = p.zero; turn < 400u; turn++) {
        n = T(n + 1);
        offset = T(offset + slope);
        let shared_part = T(n * fma(-n, x, at.near.cross) / span);
        let top = T(shared_part * portion * fma(shape, x, at.near.cross));
        shape = T(shape + 1);
        span = T(span + 2);
        portion = T(shape / span);
        ratio = T(1 / fma(top, ratio, fma(portion, offset, n + shared_part)));
        let change = T(top * ratio * carry);
        carry = T(-ratio * change);
        sum = T(sum + change);
        if iszero_T(change) | (exponent_T(change) < exponent_T(sum) - 55) {
            break;
        }
    }
    return sum;
}

// Another point, the weight there, and the integral from there; both over the first point's weight.
struct Bridge { to: Beta, weight: T, integral: T }

// To two standard deviations below the mean, by the density's Taylor series in w, where x moves to
// x - x y w. Its differential equation gives each term from the last two.
fn bridge_from_mean(at: Beta, variance: T, excess: T) -> Bridge {
    let x = at.near.share;
    let y = at.far.share;
    let w = T((excess - at.excess) / variance);
    let tilt = T(x - y);
    let both = T(x * y);
    var n = T(1);
    var previous = T(0);
    var term = T(1);
    var density = T(0);
    var integral = T(0);
    for (var turn = p.zero; turn < 64u; turn++) {
        let step = T(w / n);
        density = T(density + term);
        integral = T(fma(term, step, integral));
        let next = T(-step * fma(fma(tilt, n, at.excess), term, fma(-both, n, variance) * previous));
        previous = T(term * w);
        term = next;
        n = T(n + 1);
    }
    // Each side is scaled, and then the two change places.
    var to = Beta(at.near, at.far, excess);
    for (var side = p.zero; side < 2u; side++) {
        let factor = T(fma(select(x, -y, bool(side == 0u)), w, 1));
        let moved = Side(to.near.shape, T(to.near.share * factor), T(to.near.cross * factor));
        to = Beta(to.far, moved, excess);
        density = T(density * factor);
    }
    return Bridge(to, density, integral);
}

// From a small y up to y / ratio = (b + 1) / (a + b + 2), by the binomial series of x^(a - 1).
// `drop` is 1 - ratio^b at first, and gains a power with each term.
fn bridge_from_end(at: Beta, ratio: T, first_drop: T) -> Bridge {
    let a = at.near.shape;
    let b = at.far.shape;
    let y = T((b + 1) / (a + b + 2));
    let x = T(1 - y);
    var n = T(0);
    var term = T(1);
    var drop = first_drop;
    var there = T(0);
    var here = T(0);
    var integral = T(0);
    for (var turn = p.zero; turn < 60u; turn++) {
        let remaining = T(1 - drop);
        there = T(there + term);
        here = T(fma(term, remaining, here));
        integral = T(fma(term, drop / (b + n), integral));
        drop = T(fma(-ratio, remaining, 1));
        n = T(n + 1);
        term = T(term * ((n - a) * y / n));
    }
    let weight = T(here * at.near.share);
    let to = Beta(Side(a, x, T(b * x)), Side(b, y, T(a * y)), T(x - y));
    return Bridge(to, T(there * x / weight), T(integral / weight));
}

fn beta_tail(at: Beta, weight: T, logarithms: Logarithms) -> T {
    var complement = T(at.excess < at.near.share - at.far.share);
    var bridge = Bridge(beta_swapped(at, complement), T(1), T(0));
    let b = at.far.shape;
    let variance = T(fma(at.near.cross, at.far.share, at.far.cross * at.near.share));
    let reach = shifted_T(root_T(variance), 1);
    if T(variance > 100 && abs(at.excess) < reach) {
        bridge = bridge_from_mean(bridge.to, variance, reach);
    } else if complement & is_below_T(b, -4) {
        let exponent = T(b * logarithms.log_ratio);
        if is_below_T(exponent, -1) {
            bridge = bridge_from_end(at, logarithms.ratio, T(-exponent * fit_expm1(exponent)));
            complement = false;
        }
    }
    var tail = T(0);
    if T(isfinite(weight) && !iszero(weight)) {
        tail = T(weight * (bridge.weight / beta_fraction(bridge.to) + bridge.integral));
    }
    // Rounding may take a tail near one past it.
    tail = T(select(tail, 1, tail > 1));
    return T(select(tail, 1 - tail, complement));
}

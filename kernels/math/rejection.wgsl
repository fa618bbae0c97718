// Draws by rejection. Each attempt takes its bits from a counter of its own, so an element is still
// a function of its index. The limits on attempts are reached with a probability below 1e-25.
// _core/rejection.py has the same formulas for the host.

fn attempt_of(draw: U64, attempt: u32) -> U64 { return decode_u64(encode_u64(draw) + vec2(0u, attempt << 16u)); }

// Mesa 22 takes minutes to compile a loop on emulated values that it knows all threads to share.
fn varying_with(index: U64, x: F64) -> F64 {
    return decode_f64(encode_f64(x) ^ vec2(encode_u64(index).x & p.zero));
}

struct Uniforms { first: F64, second: F64 }

// Strictly between 0 and 1: 52 bits of a number in [1, 2), less 1 - 2^-53.
fn open_uniform(bits: vec2<u32>) -> F64 {
    return F64(decode_f64(vec2(bits.x, (bits.y >> 12u) | 0x3ff00000u)) - {{ 1 - 2.0 ** -53 }});
}

// The same from 32 bits, at the middle of each step.
fn word_uniform(bits: u32) -> F64 { return open_uniform(vec2((bits << 20u) | 0x80000u, bits)); }

fn uniforms(index: U64, draw: U64, key: U64, attempt: u32) -> Uniforms {
    let bits = philox(index, attempt_of(draw, attempt), key);
    return Uniforms(open_uniform(bits.xy), open_uniform(bits.zw));
}

// Marsaglia and Tsang (2000), for a shape of 1 or more.
fn random_gamma_f64(index: U64, draw: U64, key: U64, shape: F64) -> F64 {
    let d = F64(varying_with(index, shape) - {{ 1 / 3 }});
    let c = F64(1 / root(9 * d));
    var v = F64(1);
    for (var attempt = p.zero; attempt < 64u; attempt++) {
        let bits = philox(index, attempt_of(draw, attempt), key);
        let turn = F64(word_uniform(bits.z) - 0.5);
        let x = F64(root(-2 * log(open_uniform(bits.xy))) * sine_of_turn(turn));
        let base = F64(fma(c, x, 1));
        v = F64(fence(base * base * base));
        let chance = F64(exp(fma(d, fence(1 - v) + log(v), 0.5 * x * x)));
        if less_f64(word_uniform(bits.w), chance) | !isfinite_f64(shape) {
            break;
        }
    }
    return F64(select(shape, d * v, isfinite(shape)));
}

// tan(angle / 2) for von Mises's distribution, from a wrapped Cauchy one (Best and Fisher, 1979).
// The caller finds the envelope's `width`, and the least value of `c`.
fn random_von_mises_f64(index: U64, draw: U64, key: U64, kappa: F64, width: F64, least: F64) -> F64 {
    var tangent = width;
    for (var attempt = p.zero; attempt < 64u; attempt++) {
        let u = uniforms(index, draw, key, attempt);
        let turn = F64(u.first - 0.5);
        tangent = F64(width * sine_of_turn(turn) / sine_of_turn(fence(0.5 - abs(turn))));
        let square = F64(tangent * tangent);
        let c = F64(fma(kappa, 2 * square / (1 + square), least));
        if F64(!less(c * exp(1 - c), u.second)) {
            break;
        }
    }
    return tangent;
}

// Zipf's distribution from Pareto's (Devroye, 1986), of which the share `reach` fits an int64.
// `excess` is the exponent less 1, and `bound` is 1 - 2^-excess.
fn random_zipf_f64(index: U64, draw: U64, key: U64, excess: F64, reach: F64, bound: F64) -> F64 {
    var k = F64(1);
    for (var attempt = p.zero; attempt < 64u; attempt++) {
        let u = uniforms(index, draw, key, attempt);
        k = F64(round_down(exp(-log1p(-u.first * reach) / excess)));
        if F64(-u.second * k * expm1(-excess * log1p(1 / k)) <= bound) {
            break;
        }
    }
    return k;
}

// gammaln(x) - (x - 1/2) (log(x) - 1), for a whole x.
fn stirling_rest(x: F64) -> F64 {
    return F64(select(fit_stirling(1 / x), select(0.4602792291600821, 0.5, x < 2), x < 3));
}

// A count k with probabilities in proportion to odds^k / (k! (a - k)! (b - k)! (c + k)!), or with
// only the first few of those `factorials`: Poisson's, the binomial or the hypergeometric. The last
// operands are their arguments at the mode, plus 1, and are 1 for those that are left out.
//
// This is the ratio of uniforms (Stadlober, 1989). Factorials are compared with those at the mode by
// Stirling's formula, so that no digits cancel however large they are.
fn random_count_f64(
    index: U64, draw: U64, key: U64, factorials: U32, mean: F64, variance: F64, odds: F64,
    at0: F64, at1: F64, at2: F64, at3: F64,
) -> F64 {
    var at = array<F64, 4>(at0, at1, at2, at3);
    let mode = F64(fence(at0 - 1));
    let width = F64(fma({{ (8 / 2.718281828459045) ** 0.5 }}, root(varying_with(index, variance) + 0.5), {{ 3 - (12 / 2.718281828459045) ** 0.5 }}));
    let centre = F64(fence(mean - mode) + 0.5);
    let slope = F64(log(odds * at1 * at2 / (at0 * at3)));
    for (var attempt = p.zero; attempt < 256u; attempt++) {
        let u = uniforms(index, draw, key, attempt);
        let distance = F64(round_down(centre + width * (u.second - 0.5) / u.first));
        if iszero_f64(distance) {
            break;
        }
        var logarithm = F64(distance * slope);
        var possible = true;
        for (var i = p.zero; i < factorials && possible; i++) {
            let step = negate_if_f64(distance, i == 1u || i == 2u);
            let moved = F64(fence(at[i] + step));
            possible = F64(moved > 0);
            logarithm = F64(logarithm - fma(moved - 0.5, log1p(step / at[i]), -step));
            for (var end = p.zero; end < 2u; end++) {
                let rest = stirling_rest(select_f64(at[i], moved, end == 1u));
                logarithm = add_f64(logarithm, negate_if_f64(rest, end == 1u));
            }
        }
        if possible && F64(less_equal(u.first * u.first, exp(logarithm))) {
            return F64(mode + distance);
        }
    }
    return mode;
}

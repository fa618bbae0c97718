// Shorter formulas that only some adapters get right. `vet.wgsl` finds out which.
// Types: native float

fn unseen_T(constant: T) -> T { return fence_T(constant); }

fn add_by_fma_T(a: T, b: T) -> T { return T(fma(a, unseen(1), b)); }
fn sub_by_fma_T(a: T, b: T) -> T { return T(fma(b, unseen(-1), a)); }
fn mul_by_fma_T(a: T, b: T) -> T { return T(fma(a, b, -unseen(0))); }

{% if T.size == 4 %}
// The adapter's power of two, corrected for the rounding of its argument.
fn quick_exp_T(x: T) -> T {
    let twos = T(fenced_mul(x, log2_e_high()));
    let lost = T(fenced_fma(twos, -ln2_low(), fenced_fma(twos, -ln2_high(), x)));
    let power = exp2(twos);
    return select(power, fma(power, lost, power), abs(twos) < 128.0);
}

// One step of Newton's method from the adapter's inverse root.
fn quick_sqrt_T(x: T) -> T {
    let inverse = fence_T(inverseSqrt(x));
    let first = fenced_mul_T(x, inverse);
    return T(fma(residual(x, first, first), 0.5 * inverse, first));
}
{% endif %}

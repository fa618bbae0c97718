// Tries each quick formula against the careful one or the exact answer, and flags those that fail.
// The 2^24 trials cover every fraction that a square root can meet.

const FMA_FAULT = 1u;
const EXP_FAULT = 2u;
const SQRT_FAULT = 4u;
const HALF_FAULT = 8u;

{% for F in (types.f32, types.f64) if F.native %}
{% for way, add, sub, mul in (
    ("fenced", "fenced_add", "fenced_sub", "fenced_mul"),
    ("by_fma", "add_by_fma", "sub_by_fma", "mul_by_fma"),
) %}
// What compilers like to contract, cancel, factor or reorder. `s` and `t` are the same in all threads.
fn {{ way }}_{{ F.name }}(a: {{ F }}, b: {{ F }}, s: {{ F }}, t: {{ F }}) -> array<{{ F }}, 9> {
    return array(
        {{ F }}({{ add }}({{ mul }}(a, b), s)),
        {{ F }}({{ add }}(t, {{ mul }}(a, a))),
        {{ F }}({{ sub }}({{ mul }}(b, b), {{ mul }}(a, t))),
        {{ F }}({{ sub }}({{ sub }}({{ add }}(a, b), a), b)),
        {{ F }}({{ add }}({{ add }}(a, s), t)),
        {{ F }}({{ mul }}({{ mul }}(b, s), t)),
        {{ F }}({{ add }}({{ mul }}(a, s), {{ mul }}(b, s))),
        {{ F }}({{ sub }}({{ add }}(b, 4096), 4096)),
        {{ F }}({{ mul }}(b, t) + 1),
    );
}
{% endfor %}

fn fma_is_stable_{{ F.name }}(trial: u32) -> bool {
    let a = {{ F }}(fence(cast_u32_{{ F.name }}(trial) * 1.1e-7));
    let b = {{ F }}(fence(cast_u32_{{ F.name }}(trial * 2654435761u) * 1.3e-9));
    let fenced = {{ F }}(fenced(fence(a), fence(b), fence(0.3), fence(-1.7)));
    let by_fma = {{ F }}(by_fma(a, b, fence(0.3), fence(-1.7)));
    return true{% for i in range(9) %} & (fenced[{{ i }}] == by_fma[{{ i }}]){% endfor %};
}
{% endfor %}

fn exp_is_close(x: f32) -> bool {
    let quick = fence_f32(quick_exp_f32(x));
    let careful = fence_f32(exp_sum_f32(x, 0.0));
    if isnan_f32(x) {
        return isnan_f32(quick);
    }
    let slack = select(0u, 3u, is_normal_f32(careful) & !iszero_f32(x));
    return to_bits_f32(quick) - to_bits_f32(careful) + slack <= 2u * slack;
}

// Whether x, in [1, 4), lies between the squares of the midpoints on either side of `root`. This
// is decided in integers, since whatever spoils the quick root may spoil the careful one too.
fn is_rounded_root(root: f32, x: f32) -> bool {
    let twice = cast_u32_u64(2u * (to_bits_f32(root) - to_bits_f32(1.0) + 0x800000u));
    let significand = cast_u32_u64((to_bits_f32(x) & 0x7fffffu) | 0x800000u);
    let square = shl_u64(significand, 25u + u32(exponent_f32(x)));
    let between = U64((twice - 1) * (twice - 1) < square && square < (twice + 1) * (twice + 1));
    return between && is_positive_within_f32(root, 0, 2);
}

fn halves_agree(x: f32, word: u32) -> bool {
    let quick = fence_f32(quick_decode_f16(word));
    let careful = careful_decode_f16(word);
    if isnan_f32(x) || isnan_f32(careful) {
        return isnan_f32(careful_decode_f16(quick_encode_f16(x))) == isnan_f32(x)
            && isnan_f32(quick) == isnan_f32(careful);
    }
    return quick_encode_f16(x) == careful_encode_f16(x) && to_bits_f32(quick) == to_bits_f32(careful);
}

fn run(group: u32, thread: u32) {
    let first = (group * THREADS + thread) * p.trials;
    var faults = 0u;
{% for F in (types.f32, types.f64) if F.native %}
    faults |= select(FMA_FAULT, 0u, fma_is_stable_{{ F.name }}(first));
{% endfor %}
    for (var trial = first; trial < first + p.trials; trial++) {
        faults |= select(EXP_FAULT, 0u, exp_is_close(from_bits_f32((trial << 8u) | (trial & 0xffu))));
        let x = from_bits_f32(to_bits_f32(1.0) + trial);
        faults |= select(SQRT_FAULT, 0u, is_rounded_root(fence_f32(quick_sqrt_f32(x)), x));
        faults |= select(HALF_FAULT, 0u, halves_agree(from_bits_f32(trial << 8u), trial));
    }
    if faults != 0u {
        atomic_or_faults(0u, faults);
    }
}

// What can be told from a float's bits. Comparisons would flush subnormals and may lose NaN.
// Types: float
{% set sign = 2 ** (T.bits - 1) %}
{% set infinity = (2 ** T.info.nexp - 1) * 2 ** T.info.nmant %}

fn magnitude_bits_T(x: T) -> U { return U(to_bits_T(x) & {{ sign - 1 }}); }

fn signbit_T(x: T) -> bool { return U(to_bits_T(x) >= {{ sign }}); }
fn isnan_T(x: T) -> bool { return U(magnitude_bits_T(x) > {{ infinity }}); }
fn isinf_T(x: T) -> bool { return U(magnitude_bits_T(x) == {{ infinity }}); }
fn isfinite_T(x: T) -> bool { return U(magnitude_bits_T(x) < {{ infinity }}); }
fn iszero_T(x: T) -> bool { return U(magnitude_bits_T(x) == 0); }

fn abs_T(x: T) -> T { return from_bits_T(magnitude_bits_T(x)); }
fn neg_T(x: T) -> T { return from_bits_T(U(to_bits_T(x) ^ {{ sign }})); }
fn copysign_T(x: T, signed: T) -> T {
    return from_bits_T(U(magnitude_bits_T(x) | to_bits_T(signed) & {{ sign }}));
}

// A compiler that assumes finite math could drop these constants if it saw them.
fn highest_T() -> T { return from_bits_T(U({{ infinity }} | cast_u32_U(p.zero))); }
fn lowest_T() -> T { return neg_T(highest_T()); }
fn nan_T() -> T {
    return from_bits_T(U({{ infinity + 2 ** (T.info.nmant - 1) }} | cast_u32_U(p.zero)));
}

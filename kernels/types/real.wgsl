// Lets a loop treat every type as it would a float or a complex number.
// Types: bool, real

fn real_T(x: T) -> T { return x; }
fn imag_T(x: T) -> T { return T(0); }
fn conj_T(x: T) -> T { return x; }
fn abs2_T(x: T) -> T { return T(x * x); }
fn scaled_T(x: T, factor: T) -> T { return T(x * factor); }

{% if T.kind != "f" %}
fn isnan_T(x: T) -> bool { return false; }
fn isinf_T(x: T) -> bool { return false; }
fn isfinite_T(x: T) -> bool { return true; }
fn iszero_T(x: T) -> bool { return T(x == 0); }
{% endif %}

{% if T.kind in "iu" %}
fn lowest_T() -> T { return T({{ T.info.min }}); }
fn highest_T() -> T { return T({{ T.info.max }}); }
{% endif %}

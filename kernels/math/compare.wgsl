// Comparison and choice. NaN is tested on the bits, since compilers assume that there is none.
// Types: any

fn choose_T(condition: bool, a: T, b: T) -> T { return select_T(b, a, condition); }

fn ordered_T(a: T, b: T) -> bool { return !(isnan_T(a) | isnan_T(b)); }
{% if T.kind == "c" %}
fn equal_T(a: T, b: T) -> bool { return equal_R(a.re, b.re) & equal_R(a.im, b.im); }
{% elif T.kind == "f" and T.native and not T.narrow %}
// On the bits, subnormals stay distinct where the hardware flushes them.
fn equal_T(a: T, b: T) -> bool {
    return (U(to_bits_T(a) == to_bits_T(b)) & !isnan_T(a)) | (iszero_T(a) & iszero_T(b));
}
{% else %}
fn equal_T(a: T, b: T) -> bool { return eq_T(a, b) & ordered_T(a, b); }
{% endif %}
fn not_equal_T(a: T, b: T) -> bool { return !equal_T(a, b); }

{% if T.kind != "c" %}
fn less_T(a: T, b: T) -> bool { return lt_T(a, b) & ordered_T(a, b); }
fn less_equal_T(a: T, b: T) -> bool { return le_T(a, b) & ordered_T(a, b); }
fn greater_T(a: T, b: T) -> bool { return less_T(b, a); }
fn greater_equal_T(a: T, b: T) -> bool { return less_equal_T(b, a); }

fn maximum_T(a: T, b: T) -> T { return select_T(a, b, less_T(a, b) | isnan_T(b)); }
fn minimum_T(a: T, b: T) -> T { return select_T(a, b, less_T(b, a) | isnan_T(b)); }
{% endif %}

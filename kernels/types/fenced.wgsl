// Arithmetic whose result is already fenced. Where the compiler leaves `fma` alone, each is one
// `fma` with an operand that it cannot see, and the fence costs nothing.
// Types: any, narrow

{% if STABLE_FMA and T.kind == "f" and T.native and not T.narrow %}
fn fenced_add_T(a: T, b: T) -> T { return add_by_fma_T(a, b); }
fn fenced_sub_T(a: T, b: T) -> T { return sub_by_fma_T(a, b); }
fn fenced_mul_T(a: T, b: T) -> T { return mul_by_fma_T(a, b); }
fn fenced_fma_T(a: T, b: T, c: T) -> T { return fma_T(a, b, c); }
{% elif T.kind == "c" %}
fn fenced_add_T(a: T, b: T) -> T { return T(fenced_add(a.re, b.re), fenced_add(a.im, b.im)); }
fn fenced_sub_T(a: T, b: T) -> T { return T(fenced_sub(a.re, b.re), fenced_sub(a.im, b.im)); }
fn fenced_mul_T(a: T, b: T) -> T {
    return T(
        fenced_sub(fenced_mul(a.re, b.re), fenced_mul(a.im, b.im)),
        fenced_add(fenced_mul(a.re, b.im), fenced_mul(a.im, b.re)),
    );
}
{% else %}
fn fenced_add_T(a: T, b: T) -> T { return T(fence(a + b)); }
fn fenced_sub_T(a: T, b: T) -> T { return T(fence(a - b)); }
fn fenced_mul_T(a: T, b: T) -> T { return T(fence(a * b)); }
fn fenced_fma_T(a: T, b: T, c: T) -> T { return T(fence(fma(a, b, c))); }
{% endif %}

// A step of a sum or a product whose grouping must stay as written. Only fast math would change it.
fn grouped_T(x: T) -> T { return {{ "fence_T(x)" if FAST_MATH and T.kind in "fc" else "x" }}; }

fn fenced_square_T(x: T) -> T { return fenced_mul_T(x, x); }

// Complex products as loops over one real operation, for the largest kernels. Where the type is
// emulated they replace the shared functions, which are three or four times as large.
// Mesa 22 counts every turn, so a kernel that includes them must keep its own loops short.
{% if T.kind == "c" and not T.native %}

// Each turn adds a product to one part, and then the parts change places.
fn fma_T(a: T, b: T, c: T) -> T {
    var sum = c;
    var turn = p.zero;
    loop {
        let x = select_R(a.re, a.im, turn < 2u);
        let y = select_R(negate_if_R(b.im, turn == 0u), b.re, turn - 1u < 2u);
        sum = T(sum.im, fma(x, y, sum.re));
        turn++;
        if turn == 4u {
            break;
        }
    }
    return sum;
}

fn mul_T(a: T, b: T) -> T { return fma_T(a, b, neg_T(T(0))); }
{% endif %}

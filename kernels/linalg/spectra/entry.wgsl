// An entry of the caller's stack `a`. Of a Hermitian matrix only the lower triangle is read.
fn entry(matrix: u32, i: u32, j: u32) -> T {
{% if hermitian %}
    let x = load_a(matrix * p.strides0 + max(i, j) * p.strides1 + min(i, j) * p.strides2);
    return select_T(select_T(x, conj_T(x), i < j), cast_R_T(real_T(x)), i == j);
{% else %}
    return load_a(matrix * p.strides0 + i * p.strides1 + j * p.strides2);
{% endif %}
}

// Divides each matrix by the power of two of its largest entry, or with `restore` multiplies by it.
// A matrix that is not finite is flagged and becomes zero, so that no later kernel meets NaN.
{% include "linalg/spectra/common.wgsl" %}
{% include "linalg/spectra/entry.wgsl" %}

fn run(group: u32, thread: u32) {
    let index = group * THREADS + thread;
    if index >= p.total {
        return;
    }
    let matrix = index / p.size;
    let magnitude = load_magnitudes(matrix);
    let x = entry(matrix, index % p.size / p.columns, index % p.columns);
{% if restore %}
    store_out(index, rescaled_element(x, exponent_of(magnitude)));
{% else %}
    let lost = magnitude == NOT_FINITE;
    store_out(index, select_T(rescaled_element(x, -exponent_of(magnitude)), T(0), lost));
    if index == matrix * p.size {
        store_failed(matrix, u32(lost));
    }
{% endif %}
}

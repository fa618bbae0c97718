// out = alpha * a @ b + beta * out, with one thread for each element.
fn run(group: u32, thread: u32) {
    let index = group * THREADS + thread;
    if index >= p.size {
        return;
    }
    var sum = T(0);
    for (var k = 0u; k < p.depth; k++) {
        sum = T(fma(load_a(at_a(index) + k * p.step0), load_b(at_b(index) + k * p.step1), sum));
    }
    sum = T(sum * scalar_alpha());
{% if accumulate %}
    sum = T(fma(scalar_beta(), load_out(at_out(index)), sum));
{% endif %}
    store_out(at_out(index), sum);
}

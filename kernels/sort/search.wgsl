// Binary search, a thread for each needle, in the order that the sorts use.

{% include "sort/keys.wgsl" %}

fn precedes(a: T, b: T) -> bool {
{% if T.kind == "c" %}
    if isnan_T(a) != isnan_T(b) {
        return isnan_T(b);
    }
    let re = array(float_key(to_bits_R(a.re)), float_key(to_bits_R(b.re)));
    let im = array(float_key(to_bits_R(a.im)), float_key(to_bits_R(b.im)));
    return U(re[0] < re[1] || (re[0] == re[1] && im[0] < im[1]));
{% elif T.kind == "f" %}
    return lt_U(float_key(to_bits_T(a)), float_key(to_bits_T(b)));
{% else %}
    return lt_T(a, b);
{% endif %}
}

fn run(group: u32, thread: u32) {
    let index = group * THREADS + thread;
    if index >= p.size {
        return;
    }
    let needle = load_needles(index);
    var low = 0u;
    var high = p.length;
    while low < high {
        let middle = low + (high - low) / 2u;
        let element = load_ordered(middle * p.step);
        if {{ "!precedes(needle, element)" if right else "precedes(element, needle)" }} {
            low = middle + 1u;
        } else {
            high = middle;
        }
    }
    store_out(index, cast_u32_i64(low));
}

// What a scan accumulates: `lift` makes a total of an element, and `lower` undoes that.
//
// A scan multiplies runs of factors that a sequential loop never would. Such a product could
// overflow, and turn an earlier zero into NaN, so a float product keeps its exponent apart. Between
// launches it takes two elements.

{% if scaled %}
struct Total { value: T, exponent: i32 }

const WIDEST = {{ R.info.maxexp - 2 }};

fn times_two_to(x: T, exponent: i32) -> T {
    return fence_T(scaled_T(x, power_of_two_R(exponent)));
}

fn lift(x: T) -> Total {
    let exponent = clamp(max(exponent_R(real_T(x)), exponent_R(imag_T(x))), -WIDEST, WIDEST);
    return Total(times_two_to(x, -exponent), exponent);
}

fn lower(total: Total) -> T {
    var result = total;
    for (var part = p.zero; part < 2u; part++) {
        let exponent = clamp(result.exponent, -WIDEST, WIDEST);
        result = Total(times_two_to(result.value, exponent), result.exponent - exponent);
    }
    return result.value;
}

fn combine(a: Total, b: Total) -> Total {
    let product = lift(mul_T(a.value, b.value));
    return Total(product.value, clamp(product.exponent + a.exponent + b.exponent, -1 << 23, 1 << 23));
}
{% else %}
alias Total = T;

fn lift(x: T) -> Total { return x; }
fn lower(total: Total) -> T { return total; }
fn combine(a: Total, b: Total) -> Total { return {{ "add_T" if kind == "sum" else "mul_T" }}(a, b); }
{% endif %}

{% for name in ("x", "out", "totals") %}
fn load_total_{{ name }}(position: u32) -> Total {
    {% if scaled %}
    return Total(load_{{ name }}(position), cast_T_i32(load_{{ name }}(position + 1u)));
    {% else %}
    return load_{{ name }}(position);
    {% endif %}
}

fn store_total_{{ name }}(position: u32, total: Total) {
    {% if scaled %}
    store_{{ name }}(position, total.value);
    store_{{ name }}(position + 1u, cast_i32_T(total.exponent));
    {% else %}
    store_{{ name }}(position, total);
    {% endif %}
}
{% endfor %}

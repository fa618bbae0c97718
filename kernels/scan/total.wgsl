// What a scan accumulates: `lift` makes a total of an element, and `lower` undoes that. `combine` is
// fenced, since every stage must round a total in the same way.
//
// A scan multiplies runs of factors that a sequential loop never would. Such a product could
// overflow, and turn an earlier zero into NaN, so a float product keeps its exponent apart. A few
// dozen totals can be combined before one must be `normalised`. Between launches it takes two
// elements.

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
    return Total(fenced_mul_T(a.value, b.value), a.exponent + b.exponent);
}

fn normalised(total: Total) -> Total {
    let lifted = lift(total.value);
    return Total(lifted.value, clamp(lifted.exponent + total.exponent, -1 << 23, 1 << 23));
}
{% else %}
alias Total = T;

    {% if kind == "sum" and T.kind == "f" and T.native %}
// Where addition flushes subnormals, a first element that kept its value would exceed the next total.
fn lift(x: T) -> Total { return fenced_add_T(x, neg_T(fence_T(T(0)))); }
    {% else %}
fn lift(x: T) -> Total { return x; }
    {% endif %}
fn lower(total: Total) -> T { return total; }
fn combine(a: Total, b: Total) -> Total { return {{ "fenced_add_T" if kind == "sum" else "fenced_mul_T" }}(a, b); }
fn normalised(total: Total) -> Total { return total; }
{% endif %}

// The chunks' totals are the leaves of a tree, in which a node has this many children.
const FAN = {{ fan }}u;

fn load_node(node: u32, line: u32) -> Total {
    let slot = node * p.lines + line;
{% if scaled %}
    return Total(load_tree(2u * slot), cast_T_i32(load_tree(2u * slot + 1u)));
{% else %}
    return load_tree(slot);
{% endif %}
}

fn store_node(node: u32, line: u32, total: Total) {
    let slot = node * p.lines + line;
{% if scaled %}
    store_tree(2u * slot, total.value);
    store_tree(2u * slot + 1u, cast_i32_T(total.exponent));
{% else %}
    store_tree(slot, total);
{% endif %}
}

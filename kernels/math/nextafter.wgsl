// The neighbour of a float. Its bits count up with its magnitude, through the subnormals too.
// Types: float, f16

fn nextafter_T(x: T, towards: T) -> T {
    {% set sign = 2 ** (T.bits - 1) %}
    {% set bits = "encode" if T.narrow else "to_bits" %}
    let start = {{ bits }}_T(x);
    let goal = {{ bits }}_T(towards);
    let outward = U((start ^ goal) < {{ sign }} && start < goal);
    var next = U(select(start - 1, start + 1, outward));
    next = U(select(next, goal & {{ sign }} | 1, iszero_T(x)));
    next = U(select(next, goal, start == goal || (iszero_T(x) && iszero_T(towards))));
    return select_T(nan_T(), {{ "decode" if T.narrow else "from_bits" }}_T(next), ordered_T(x, towards));
}

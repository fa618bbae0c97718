// The cost of reaching a zero from `place` by way of `element`, whose own cost is given.
//
// `scalar_far()` is the cost of an element that has found no zero yet.

fn offer(own: T, element: u32, place: u32) -> T {
    let gap = cast_u32_T(max(element, place) - min(element, place));
{% if metric == "chessboard" %}
    let total = T(select(own, gap, own < gap));
{% elif metric == "taxicab" %}
    let total = T(own + gap);
{% elif T.kind == "f" %}
    let total = T(fma(gap * gap, scalar_weight(), own));
{% else %}
    let total = T(own + gap * gap);
{% endif %}
    return T(select(scalar_far(), total, total < scalar_far()));
}

// Where the offers of two elements of a line cross. It needs `offer.wgsl`.

// The first place from `low` at which element b beats the earlier element a, or else `high`.
// Their own costs are `left` and `right`.
fn crossing_of_pair(left: T, a: u32, right: T, b: u32, low: u32, high: u32) -> u32 {
    if T(right == scalar_far()) {
        return high;
    }
    if T(left == scalar_far()) {
        return low;
    }
{% if metric != "euclidean" %}
    var start = low;
    var end = high;
    while start < end {
        let middle = (start + end) / 2u;
        if lt_T(offer(right, b, middle), offer(left, a, middle)) {
            end = middle;
        } else {
            start = middle + 1u;
        }
    }
    return start;
{% elif T.kind == "f" %}
    let gap = cast_u32_T(b - a);
    let sum = cast_u32_T(a + b);
    let end = cast_u32_T(high);
    let tie = T(((right - left) / (gap * scalar_weight()) + sum) * 0.5);
    if T(tie < 0) {
        return low;
    }
    return clamp(cast_T_u32(T(select(end, tie, tie < end))) + 1u, low, high);
{% else %}
    if right + b * b < left + a * a {
        return low;
    }
    return clamp((right + b * b - left - a * a) / (2u * (b - a)) + 1u, low, high);
{% endif %}
}

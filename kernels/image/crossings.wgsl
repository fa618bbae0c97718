// Fills one level of the envelopes' trees, with a thread for each node.
//
// A node of height h takes at most some h^2 steps, so a whole tree takes time linear in its leaves.

{% include "image/envelope.wgsl" %}

fn best_offer(line: Line, root: u32, place: u32) -> T {
    let element = owner(line, root, place);
    return offer(cost(line, element), element, place);
}

// The first place from `low` at which element b beats the earlier element a, or else `high`.
fn crossing_of_pair(line: Line, a: u32, b: u32, low: u32, high: u32) -> u32 {
    let left = cost(line, a);
    let right = cost(line, b);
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

// Descends in both halves by turns, and keeps the crossing between `low` and `high`.
fn crossing(line: Line, root: u32) -> u32 {
    var a = 2u * root;
    var b = a + 1u;
    var low = 0u;
    var high = p.length;
    while low < high && min(a, b) < p.leaves {
        let node = min(a, b);
        let place = load_tree(line.tree + node * p.inner);
        if low < place && place < high {
            if lt_T(best_offer(line, b, place), best_offer(line, a, place)) {
                high = place;
            } else {
                low = place + 1u;
            }
        }
        let child = 2u * node + u32(place <= low);
        if node == a {
            a = child;
        } else {
            b = child;
        }
    }
    if low == high {
        return low;
    }
    return crossing_of_pair(line, a - p.leaves, b - p.leaves, low, high);
}

fn run(group: u32, thread: u32) {
    let index = group * THREADS + thread;
    if index >= p.count {
        return;
    }
    let row = index / p.inner;
    let line = line_at(row / p.nodes, index % p.inner);
    let nth = row % p.nodes;
    let node = p.leaves / p.span + nth;
    var place = p.length;
    if nth * p.span + p.span / 2u < p.length {
        place = crossing(line, node);
    }
    store_tree(line.tree + node * p.inner, place);
}

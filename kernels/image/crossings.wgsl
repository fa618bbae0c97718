// Fills one level of the envelopes' trees, with a thread for each node.
//
// A node of height h takes at most some h^2 steps, so a whole tree takes time linear in its leaves.

{% include "image/envelope.wgsl" %}
{% include "image/pair.wgsl" %}

fn best_offer(line: Line, root: u32, place: u32) -> T {
    let element = owner(line, root, place);
    return offer(cost(line, element), element, place);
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
    a -= p.leaves;
    b -= p.leaves;
    return crossing_of_pair(cost(line, a), a, cost(line, b), b, low, high);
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

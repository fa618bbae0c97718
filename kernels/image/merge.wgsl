// Joins each element's tree with those of the neighbours that precede it.

{% include "image/forest.wgsl" %}

fn join(first: u32, second: u32) {
    var pair = vec2(first, second);
    loop {
        pair = vec2(root_of(pair.x), root_of(pair.y));
        if pair.x == pair.y || is_spent() {
            break;
        }
        let later = max(pair.x, pair.y);
        let earlier = min(pair.x, pair.y);
        // If another thread linked it first, its parent has to be joined instead.
        pair = vec2(atomic_min_parents(later, earlier), earlier);
        if pair.x == later {
            break;
        }
    }
}

fn is_chosen(index: u32) -> bool {
    return load_parents(index) != BACKGROUND;
}

fn run(group: u32, thread: u32) {
    let index = group * THREADS + thread;
    if index >= p.size || !is_chosen(index) {
        return;
    }
    // Two bits for each axis: at its start, and at its end.
    var edges = 0u;
    var rest = index;
{% for axis in range(ndim) | reverse %}
    let at{{ axis }} = rest{{ " %% p.length%d" % axis if axis else "" }};
    rest /= p.length{{ axis }};
    edges |= (u32(at{{ axis }} == 0u) + 2u * u32(at{{ axis }} + 1u == p.length{{ axis }})) * {{ 4 ** axis }}u;
{% endfor %}
    let column = at{{ ndim - 1 }};
    let continues = p.runs != 0u && column > 0u && is_chosen(index - 1u);
    for (var tap = 0u; tap < p.taps; tap++) {
        let missing = load_edges(tap);
        let other = index + load_taps(tap) - p.centre;
        if (missing & edges) != 0u || !is_chosen(other) {
            continue;
        }
        if continues {
            // The last tap is the element before, and a span's runs are joined already. Two runs
            // that lie side by side need one link, which their first pair of elements makes.
            if tap + 1u == p.taps {
                if index % 32u != 0u {
                    continue;
                }
            } else if (column > 1u || (missing & {{ 4 ** (ndim - 1) }}u) == 0u) && is_chosen(other - 1u) {
                continue;
            }
        }
        join(index, other);
    }
}

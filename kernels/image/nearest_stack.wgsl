// Gives the results of `nearest.wgsl` with a thread for each line, by Meijster's algorithm.
//
// A pass forward stacks the pieces of the lower envelope, and a pass back hands them out. The top
// piece stays in registers. The stacks are interleaved, so adjacent threads touch adjacent words.

{% include "image/offer.wgsl" %}
{% include "image/pair.wgsl" %}

// An element makes the best offer from `start` on, up to the start of the next piece.
struct Piece {
    element: u32,
    start: u32,
    cost: T,
}

fn piece_at(slot: u32, first: u32) -> Piece {
    let word = load_stacks(slot);
    let element = word & 0xffffu;
    return Piece(element, word >> 16u, load_costs(first + element * p.inner));
}

fn is_beaten(piece: Piece, cost: T, element: u32) -> bool {
    return lt_T(offer(cost, element, piece.start), offer(piece.cost, piece.element, piece.start));
}

fn run(group: u32, thread: u32) {
    let line = group * THREADS + thread;
    if line >= p.lines {
        return;
    }
    let first = line / p.inner * p.length * p.inner + line % p.inner;
    var slot = line;
    var top = Piece(0u, 0u, load_costs(first));
    var ahead = load_costs(first + min(1u, p.length - 1u) * p.inner);
    for (var element = 1u; element < p.length; element++) {
        // Loading a step early hides the wait for memory behind this step's work.
        let cost = ahead;
        ahead = load_costs(first + min(element + 1u, p.length - 1u) * p.inner);
        while slot != line && is_beaten(top, cost, element) {
            slot -= p.lines;
            top = piece_at(slot, first);
        }
        let start = crossing_of_pair(top.cost, top.element, cost, element, top.start, p.length);
        if start < p.length {
            if start > top.start {
                store_stacks(slot, top.element | (top.start << 16u));
                slot += p.lines;
            }
            top = Piece(element, start, cost);
        }
    }
    let out = line / p.across * p.length * p.across + line % p.across;
    var position = load_earlier(first + top.element * p.inner);
    for (var end = p.length; end > 0u; end--) {
        let place = end - 1u;
        if place < top.start {
            slot -= p.lines;
            top = piece_at(slot, first);
            position = load_earlier(first + top.element * p.inner);
        }
        store_positions(out + place * p.across, position);
{% if not last %}
        store_offers(out + place * p.across, offer(top.cost, top.element, place));
{% endif %}
    }
}

// Gives each element the best offer in its line, and the position of the zero that it came from.

{% include "image/envelope.wgsl" %}

fn run(group: u32, thread: u32) {
    let index = group * THREADS + thread;
    if index >= p.count {
        return;
    }
    let row = index / p.inner;
    let line = line_at(row / p.length, index % p.inner);
    let place = row % p.length;
    let element = owner(line, 1u, place);
    store_positions(index, load_earlier(line.costs + element * p.inner));
{% if not last %}
    store_offers(index, offer(cost(line, element), element, place));
{% endif %}
}

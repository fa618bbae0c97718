// Gives each element the number of its root. `numbers` counts the roots up to each position.

{% include "image/forest.wgsl" %}

fn run(group: u32, thread: u32) {
    let index = group * THREADS + thread;
    if index >= p.size {
        return;
    }
    var number = 0u;
    if load_parents(index) != BACKGROUND {
        number = load_numbers(root_of(index));
    }
    store_labels(index, i32(number));
    if index + 1u == p.size {
        store_status(1u, load_numbers(index));
    }
}

// Builds the tree above the totals of each line's chunks, with a `team` of threads for a line.
//
// The levels lie one after another, from the leaves up. Each node becomes the running total of its
// siblings up to itself, and the last of FAN siblings is also their parent's own total.

{% include "scan/total.wgsl" %}

fn scan_siblings(level: u32, count: u32, parent: u32, line: u32) {
    let first = parent * FAN;
    // Loading them all first lets the waits for memory overlap.
    var siblings = array(
{% for i in range(fan) %}
        load_node(level + min(first + {{ i }}u, count - 1u), line),
{% endfor %}
    );
    var total = siblings[0];
    for (var i = 1u + p.zero; i < FAN; i++) {
        total = normalised(combine(total, siblings[i]));
        if line < p.lines && first + i < count {
            store_node(level + first + i, line, total);
        }
    }
    if line < p.lines && first + FAN <= count {
        store_node(level + count + parent, line, total);
    }
}

fn run(group: u32, thread: u32) {
    let line = (group * THREADS + thread) / p.team;
    var level = 0u;
    for (var count = p.leaves; count > 1u; count /= FAN) {
        // Idle threads loop too, or FXC would refuse the barrier.
        for (var parent = 0u; parent * FAN < count; parent += p.team) {
            scan_siblings(level, count, parent + thread % p.team, line);
        }
        level += count;
        storageBarrier();
    }
}

// The first half of a radix pass: how often each digit occurs.
//
// A workgroup walks a run of a row's tiles. For each it writes the counts of the run's earlier
// tiles, and at the end those of the whole run. There is one thread for each value of a digit.

{% include "sort/keys.wgsl" %}

const TILE = {{ THREADS * items }}u;

var<workgroup> counters: array<atomic<u32>, THREADS>;

fn run(group: u32, thread: u32) {
    let row = group / p.runs;
    let first = group % p.runs * p.run_length;
    var count = 0u;
    atomicStore(&counters[thread], 0u);
    for (var tile = first; tile < min(first + p.run_length, p.tiles); tile++) {
        let start = row * (p.last + 1u) + tile * TILE + thread;
{% for i in range(items) %}
        let bits{{ i }} = load_x(start + {{ i * THREADS }}u);
{% endfor %}
        store_in_run((row * p.tiles + tile) * THREADS + thread, count);
        workgroupBarrier();
{% for i in range(items) %}
        if tile * TILE + {{ i * THREADS }}u + thread <= p.last {
            atomicAdd(&counters[key_from(bits{{ i }}, p.shift) % THREADS], 1u);
        }
{% endfor %}
        workgroupBarrier();
        count = atomicLoad(&counters[thread]);
    }
    store_of_runs(group * THREADS + thread, count);
}

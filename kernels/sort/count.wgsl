// The first half of a radix pass: how often each digit occurs.
//
// A workgroup walks a run of a row's tiles. For each it writes the counts of the run's earlier
// tiles, and at the end those of the whole run. There is one thread for each value of a digit.

{% include "sort/keys.wgsl" %}

const TILE = {{ THREADS * items }}u;
alias Elements = array<U, {{ items }}>;

// Each counter has copies in different banks, so that a common digit is no bottleneck.
{% set copies = 4 %}
var<workgroup> counters: array<array<atomic<u32>, THREADS + 1u>, {{ copies }}>;

fn load_elements(start: u32) -> Elements {
    return Elements({% for i in range(items) %}load_x(start + {{ i * THREADS }}u), {% endfor %});
}

fn run(group: u32, thread: u32) {
    let row = group / p.runs;
    let first = group % p.runs * p.run_length;
    let end = min(first + p.run_length, p.tiles);
    let start = row * (p.last + 1u) + thread;
{% for copy in range(copies) %}
    atomicStore(&counters[{{ copy }}][thread], 0u);
{% endfor %}
    var count = 0u;
    var next = load_elements(start + first * TILE);
    for (var tile = first; tile < end; tile++) {
        let elements = next;
        if tile + 1u < end {
            next = load_elements(start + (tile + 1u) * TILE);
        }
        store_in_run((row * p.tiles + tile) * THREADS + thread, count);
        workgroupBarrier();
{% for i in range(items) %}
        if tile * TILE + {{ i * THREADS }}u + thread <= p.last {
            atomicAdd(&counters[thread % {{ copies }}u][key_from(elements[{{ i }}], p.shift) % THREADS], 1u);
        }
{% endfor %}
        workgroupBarrier();
        count = 0u{% for copy in range(copies) %} + atomicLoad(&counters[{{ copy }}][thread]){% endfor %};
    }
    store_of_runs(group * THREADS + thread, count);
}

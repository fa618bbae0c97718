// The largest biased exponent in each matrix. `p.parts` workgroups stride over its elements.
{% include "linalg/spectra/common.wgsl" %}
{% include "linalg/spectra/entry.wgsl" %}

var<workgroup> shared_largest: atomic<u32>;

fn run(group: u32, thread: u32) {
    let matrix = group / p.parts;
    if thread == 0u {
        atomicStore(&shared_largest, 0u);
    }
    workgroupBarrier();
    var largest = 0u;
    for (var i = group % p.parts * THREADS + thread; i < p.size; i += p.parts * THREADS) {
        largest = max(largest, magnitude_of(entry(matrix, i / p.columns, i % p.columns)));
    }
    atomicMax(&shared_largest, largest);
    workgroupBarrier();
    if thread == 0u {
        atomic_max_magnitudes(matrix, atomicLoad(&shared_largest));
    }
}

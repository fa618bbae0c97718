// The first half of compaction: a directory that tells how many true elements precede each.
//
// A thread packs 16 elements of the mask into the lower half of an entry. The upper half counts the
// true ones earlier in the workgroup's tile.

{% include "scan/prefix.wgsl" %}

fn run(group: u32, thread: u32) {
    let entry = group * THREADS + thread;
    let flags = load_vector_mask(16u * entry);
    var bits = 0u{% for i in range(16) %} | (u32(flags[{{ i }}]) << {{ i }}u){% endfor %};
    bits &= (1u << min(p.size - min(16u * entry, p.size), 16u)) - 1u;

    let count = countOneBits(bits);
    let before = sum_before(count, thread);
    store_entries(entry, (before << 16u) | bits);
    if thread == THREADS - 1u {
        store_counts(group, before + count);
    }
}

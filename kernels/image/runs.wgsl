// Starts the forest. An element's parent is the first of its run, within its row and its span of 32.

// For each span, the elements that do not continue a run.
var<workgroup> starts: array<atomic<u32>, {{ THREADS // 32 }}>;

fn run(group: u32, thread: u32) {
    let index = group * THREADS + thread;
    let lane = thread % 32u;
    if lane == 0u {
        atomicStore(&starts[thread / 32u], 1u);
    }
    workgroupBarrier();
    let chosen = index < p.size && load_mask(index);
    if chosen && (index % p.width == 0u || !load_mask(index - 1u)) {
        atomicOr(&starts[thread / 32u], 1u << (lane & 31u));
    }
    workgroupBarrier();
    if index < p.size {
        let back = countLeadingZeros(atomicLoad(&starts[thread / 32u]) << ((31u - lane) & 31u));
        store_parents(index, select(0xffffffffu, index - back, chosen));
    }
}

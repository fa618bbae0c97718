// One level of the sums of consecutive segments, a thread for each segment.
//
// At each level a term is the sum of an aligned block of the terms below. A segment adds the terms
// at its ragged ends, and leaves the whole blocks between them to the next level.

fn run(group: u32, thread: u32) {
    let segment = group * THREADS + thread;
    if segment >= p.segments {
        return;
    }
    let begin = (cast_i64_u32(load_edges(segment)) + p.scale - 1u) / p.scale;
    let end = cast_i64_u32(load_edges(segment + 1u)) / p.scale;
    var sum = T(0);
    for (var term = begin; term < end;) {
        if term % p.block == 0u && end - term >= p.block {
            term = end - end % p.block;
        } else {
            sum = T(sum + load_terms(term));
            term++;
        }
    }
    store_sums(segment, sum);
}

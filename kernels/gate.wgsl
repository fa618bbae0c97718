// Lets the next turn of a loop run, or not. Each of that turn's launches takes its numbers of
// workgroups from `gate`, which gets zeros once the loop has ended.
//
// `progress` holds the number of turns taken, and whether the loop has ended. The second is needed
// because a turn that does not run leaves an old flag in the buffer that the next gate reads.

fn run(group: u32, thread: u32) {
    let index = group * THREADS + thread;
    let is_open = load_running(0u) && load_progress(1u) == 0u;
    if index < p.size {
        store_gate(index, select(0u, load_counts(index), is_open));
    }
    if index == 0u {
        if is_open {
            store_progress(0u, load_progress(0u) + 1u);
        } else {
            store_progress(1u, 1u);
        }
    }
}

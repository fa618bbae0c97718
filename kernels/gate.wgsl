// Lets a loop go on, or not. Every other launch of a turn takes its numbers of workgroups from
// `gate`, which gets zeros once the loop has ended. The first `split` words belong to launches of
// the next turn, and the others to the rest of this one.
//
// Its part, if it has one, is the launch that computes `running`.
//
// `before` and `after` hold the number of turns taken, and whether the loop goes on. The second is
// needed because a turn that does not run leaves an old flag in `running`. They are two buffers
// because a branch around a barrier may depend only on memory that the kernel cannot write.

fn run(group: u32, thread: u32) {
    let was_open = load_before(1u) != 0u;
{% if parts %}
    if was_open {
        part0_run(0u, thread);
    }
    storageBarrier();
{% endif %}
    let is_open = was_open && load_running(0u);
    for (var index = thread; index < p.size; index += THREADS) {
        let runs = select(was_open, is_open, index < p.split);
        store_gate(index, select(0u, load_counts(index), runs));
    }
    if thread == 0u {
        store_after(0u, load_before(0u) + u32(was_open));
        store_after(1u, u32(is_open));
    }
}

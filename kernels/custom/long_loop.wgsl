// Whether the driver ends a long loop early. Mesa 22 gives an invocation 65,535 turns in all.

fn run(group: u32, thread: u32) {
    var turns = 0u;
    var state = 1u;
    // The state stays odd, but no compiler finds that out and skips the loop.
    while turns < p.turns && state != 0u {
        state = state * 3u + 2u;
        turns++;
    }
    if thread == 0u {
        store_cut_short(0u, u32(turns < p.turns));
    }
}

// Finds the last of the writes that name each slot. First any one of them replaces what the table
// held, so that it need not be cleared; then the later ones outbid it.

fn run(group: u32, thread: u32) {
    let number = group * THREADS + thread;
    let wide = load_slots(number);
    if number >= p.writes || !U64(wide < cast_u32_u64(p.slots)) {
        return;
    }
    let slot = cast_u64_u32(wide);
    if p.bidding == 0u {
        store_winners(slot, number);
    } else if load_winners(slot) < number {
        atomic_max_winners(slot, number);
    }
}

// Writes slices to numbered slots of an array, a thread for each element. A slot outside the array
// belongs to another launch.

fn run(group: u32, thread: u32) {
    let index = group * THREADS + thread;
    let number = index / p.width;
    let within = index - number * p.width;
    let wide = load_slots(number);
    if number >= p.writes || !U64(wide < cast_u32_u64(p.slots)) {
        return;
    }
    let slot = cast_u64_u32(wide);
{% if elected %}
    if load_winners(slot) != number {
        return;
    }
{% endif %}
    let value = load_values(number * p.step + slice_values(within));
    store_out(slot_out(slot) + slice_out(within), value);
}

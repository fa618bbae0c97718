// Sums a chunk of rows into a table in workgroup memory, and stores the table in `partials`. The
// table has a cell for each of a band of slots and a band of columns.
//
// In each turn every thread brings one value. The threads that name one cell agree on a leader, and
// each sets its bit in the leader's masks. The first thread of each mask adds up that mask's values,
// and the leader adds those sums to the cell. Any thread may become the leader, but the order of the
// additions follows from the masks alone.

// Neighbouring threads use different masks. If all name one cell, their atomics then seldom collide,
// and the threads that add are side by side.
const MASKS = THREADS / 32u;
// The padding puts one leader's masks in different banks of memory.
const PITCH = THREADS + 4u;

var<workgroup> sums: array<T, {{ cells }}>;
var<workgroup> leaders: array<atomic<u32>, {{ cells }}>;
var<workgroup> masks: array<atomic<u32>, {{ THREADS // 32 * (THREADS + 4) }}>;
var<workgroup> staged: array<T, THREADS>;

fn first_of(mask: u32, number: u32) -> u32 {
    return countTrailingZeros(mask) * MASKS + number;
}

fn run(group: u32, thread: u32) {
    // Workgroups that read the same rows are neighbours, so that they share the cache.
    let chunk = group / (p.slot_bands * p.column_bands);
    let first_slot = (group / p.column_bands) % p.slot_bands * p.band_slots;
    let first_column = group % p.column_bands * p.band_columns;
    let slots = min(p.band_slots, p.slots - first_slot);
    let cells = slots * p.band_columns;

    for (var cell = thread; cell < cells; cell += THREADS) {
        sums[cell] = scalar_nothing();
    }
    for (var number = 0u; number < MASKS; number++) {
        atomicStore(&masks[number * PITCH + thread], 0u);
    }

    let rows = THREADS / p.band_columns;
    let column = thread % p.band_columns;
    let has_work = thread < rows * p.band_columns && first_column + column < p.width;
    let within = slice_values(min(first_column + column, p.width - 1u));
    let own_mask = thread % MASKS;
    let own_bit = 1u << (thread / MASKS);

    var row = chunk * p.turns * rows + thread / p.band_columns;
    var next_slot = load_slots(min(row, p.terms - 1u));
    var next_value = load_values(min(row, p.terms - 1u) * p.step + within);
    for (var turn = 0u; turn < p.turns; turn++) {
        // A slot outside the array belongs to another launch.
        let named = cast_I_u64(next_slot);
        let slot = cast_u64_u32(named) - first_slot;
        let in_band = lt_u64(named, cast_u32_u64(p.slots)) && slot < slots;
        let adds = has_work && row < p.terms && in_band;
        let cell = slot * p.band_columns + column;
        var total = cast_S_T(next_value);

        // The next turn's loads are under way while this one waits at its barriers.
        row += rows;
        next_slot = load_slots(min(row, p.terms - 1u));
        next_value = load_values(min(row, p.terms - 1u) * p.step + within);

        if adds {
            atomicStore(&leaders[cell], thread);
        }
        workgroupBarrier();

        var leader = 0u;
        if adds {
            leader = atomicLoad(&leaders[cell]);
            atomicOr(&masks[own_mask * PITCH + leader], own_bit);
            staged[thread] = total;
        }
        workgroupBarrier();

        let mask = atomicLoad(&masks[own_mask * PITCH + leader]);
        let is_first = adds && (mask & (own_bit - 1u)) == 0u;
        let others = select(0u, mask ^ own_bit, is_first);
        for (var rest = others; rest != 0u; rest &= rest - 1u) {
            total = add_T(total, staged[first_of(rest, own_mask)]);
        }
        if others != 0u {
            staged[thread] = total;
        }
        workgroupBarrier();

        // Only a leader finds bits in its masks.
        total = scalar_nothing();
        for (var number = 0u; number < MASKS; number++) {
            let members = atomicLoad(&masks[number * PITCH + thread]);
            if members != 0u {
                total = grouped_T(add_T(total, staged[first_of(members, number)]));
                atomicStore(&masks[number * PITCH + thread], 0u);
            }
        }
        if adds && leader == thread {
            sums[cell] = add_T(sums[cell], total);
        }
    }
    workgroupBarrier();

    for (var cell = thread; cell < cells; cell += THREADS) {
        let slot = chunk * p.slots + first_slot + cell / p.band_columns;
        let place = first_column + cell % p.band_columns;
        if place < p.width {
            store_partials(slot * p.width + place, sums[cell]);
        }
    }
}

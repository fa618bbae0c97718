// Several levels of Brent and Kung's scan, up or down, over a tile of a row's states. At a level, a
// state gains the one that lies 2^level chunks before it, advanced by that many chunks.
{% include "recurrence/extended.wgsl" %}

fn state(at: u32) -> Pair_T { return Pair_T(load_states(at), load_states(at + SIZE)); }

fn run(group: u32, thread: u32) {
    let row = group / p.tiles;
    let tile = group % p.tiles;
    for (var turn = 0u; turn < p.levels; turn++) {
        let local = select(turn, p.levels - 1u - turn, p.down != 0u);
        let level = p.base + local;
        let pairs = {{ 2 ** (tile_bits - 1) }}u >> local;
        let matrix = row_powers(row) + (level + {{ chunk_bits }}u) * 3u * SIZE * SIZE;
        for (var start = 0u; start < pairs * SIZE; start += THREADS) {
            let n = start + thread;
            let i = n % SIZE;
            let spans = 2u * (tile * pairs + n / SIZE) + 2u - p.down;
            let chunk = (spans << level) - 1u;
            if n < pairs * SIZE && spans > 1u && chunk < p.chunks {
                let own = (row * p.chunks + chunk) * 2u * SIZE;
                let earlier = own - ((2u * SIZE) << level);
                var sum = sum_from(state(own + i));
                for (var j = 0u; j < section_end(i); j++) {
                    let a = entry(matrix + 3u * (i * SIZE + j));
                    sum = accumulated(sum, a.value, times_power(state(earlier + j), a.exponent));
                }
                let total = rounded(sum);
                store_states(own + i, total.high);
                store_states(own + SIZE + i, total.low);
            }
        }
        storageBarrier();
    }
}

// Adds to each row what it left in the tiles before the one in which it ends.
//
// A thread stands for a tile, and serves the row that is open at that tile's end if the row began
// there. Only a workgroup's last row can reach past its tiles, and all threads help with that one.
{% include "sparse/path.wgsl" %}

// The carries of the workgroup's own tiles, then each thread's share of the later ones.
var<workgroup> parts: array<T, {{ 2 * THREADS }}>;

// The tile in which a row ends. Past the last row there is nothing to add.
fn last_tile(row: u32) -> u32 {
    if row >= p.rows {
        return 0u;
    }
    return (first_entry(row + 1u) + row) / TILE;
}

fn run(group: u32, thread: u32) {
    let first = group / column_count() * THREADS;
    let column = group % column_count();
    let tile = first + thread;
    let carries = column * p.tiles;

    var later = T(0);
    let shared_row = first_row(first + THREADS);
    if first == 0u || first_row(first) != shared_row {
        let end = last_tile(shared_row);
        for (var at = tile + THREADS; at < end; at += THREADS) {
            later = add_T(later, load_carries(carries + at));
        }
    }
    parts[thread] = load_carries(carries + min(tile, p.tiles - 1u));
    parts[THREADS + thread] = later;
    workgroupBarrier();

    let row = first_row(tile + 1u);
    if row < p.rows && (tile == 0u || first_row(tile) != row) {
        let place = row * column_count() + column;
        let end = min(last_tile(row) - first, 2u * THREADS);
        var sum = load_out(place);
        for (var at = thread; at < end; at++) {
            sum = T(sum + parts[at]);
        }
        store_out(place, sum);
    }
}

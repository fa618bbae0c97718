// The product with many columns. A thread walks one tile for one column, so neighbouring threads
// share each entry, and read and write neighbouring elements of the dense matrices.
{% include "sparse/path.wgsl" %}

fn run(group: u32, thread: u32) {
    let tile = (group * THREADS + thread) / p.columns;
    let column = (group * THREADS + thread) % p.columns;
    if tile >= p.tiles {
        return;
    }
    let top = first_row(tile);
    let open = first_row(tile + 1u);
    let end = min((tile + 1u) * TILE, p.steps) - open;
    var entry = tile * TILE - top;
    for (var row = top; row <= open; row++) {
        let row_end = min(first_entry(min(row + 1u, p.rows)), end);
        var sum = T(0);
        for (; entry < row_end; entry++) {
            let value = cast_S_T(load_data(entry * p.data_step));
            let place = u32(load_indices(entry)) * p.x_step0 + column * p.x_step1;
            let factor = cast_X_T(load_x(place));
            sum = T(sum + value * factor);
        }
        if row < open {
            store_out(row * p.columns + column, sum);
        } else {
            store_carries(column * p.tiles + tile, sum);
        }
    }
}

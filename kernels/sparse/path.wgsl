// The path through a matrix takes a step for each entry of a row, and then one for the row's end.
// It is cut into tiles of equal length.

const TILE = {{ items * THREADS }}u;

// The row in which a tile starts. The tile after the last starts past all rows.
fn first_row(tile: u32) -> u32 {
    let step = min(tile * TILE, p.steps);
    return u32(load_milestones((step + {{ mile - 1 }}u) / {{ mile }}u));
}

fn first_entry(row: u32) -> u32 {
    return u32(load_indptr(row));
}

fn column_count() -> u32 {
    return {{ "p.columns" if matrix else "1u" }};
}

// A workgroup adds up what one tile holds of each row, for one column of `x`.
//
// Threads load the entries side by side, whatever rows they belong to. Then each takes a row, and
// sums of aligned blocks of terms keep a long row from holding up the rest. The row that is still
// open at the tile's end goes to `carries`.
{% include "sparse/path.wgsl" %}

const ITEMS = {{ items }}u;
const FAN = {{ fan }}u;

// The terms, then the sums of ITEMS terms, then the sums of FAN such sums.
var<workgroup> terms: array<T, {{ (items + 1) * THREADS + THREADS // fan }}>;

fn plain_sum(begin: u32, end: u32) -> T {
    var sum = T(0);
    for (var at = begin; at < end; at++) {
        sum = T(sum + terms[at]);
    }
    return sum;
}

fn blocked_sum(begin: u32, end: u32, blocked: bool) -> T {
    if !blocked || end - begin <= 2u * FAN {
        return plain_sum(begin, end);
    }
    var low = (begin + ITEMS - 1u) / ITEMS;
    var high = end / ITEMS;
    var sum = add_T(plain_sum(begin, low * ITEMS), plain_sum(high * ITEMS, end));
    var level = TILE;
    if high - low > 2u * FAN {
        let first = (low + FAN - 1u) / FAN;
        let last = high / FAN;
        sum = add_T(sum, plain_sum(TILE + low, TILE + first * FAN));
        sum = add_T(sum, plain_sum(TILE + last * FAN, TILE + high));
        low = first;
        high = last;
        level += THREADS;
    }
    return add_T(sum, plain_sum(level + low, level + high));
}

fn run(group: u32, thread: u32) {
    let tile = group / column_count();
    let column = group % column_count();
    let top = first_row(tile);
    let open = first_row(tile + 1u);
    let begin = tile * TILE - top;
    let end = min((tile + 1u) * TILE, p.steps) - open;

    // No load is under a condition, so that all are in flight at once. Those past the tile's end
    // repeat its last entry, and no row uses their terms.
    let last = max(end, 1u) - 1u;
    {% for item in range(items) %}
    let entry{{ item }} = min(begin + thread + {{ item * THREADS }}u, last);
    {% if product %}
    let index{{ item }} = u32(load_indices(entry{{ item }}));
    {% endif %}
    let value{{ item }} = cast_S_T(load_data(entry{{ item }} * p.data_step));
    {% endfor %}
    var row = top + thread;
    var row_begin = first_entry(min(row, open));
    var row_end = first_entry(min(min(row, open) + 1u, p.rows));
    {% for item in range(items if product else 0) %}
    let factor{{ item }} = cast_X_T(load_x(index{{ item }} * p.x_step0 + column * p.x_step1));
    {% endfor %}
    {% for item in range(items) %}
    terms[thread + {{ item * THREADS }}u] = T(value{{ item }}{{ " * factor%d" % item if product else "" }});
    {% endfor %}
    workgroupBarrier();
    // A tile of many rows seldom has a long one.
    let blocked = open - top < TILE / FAN;
    if blocked {
        terms[TILE + thread] = plain_sum(thread * ITEMS, (thread + 1u) * ITEMS);
    }
    workgroupBarrier();
    if blocked && thread < THREADS / FAN {
        terms[TILE + THREADS + thread] = plain_sum(TILE + thread * FAN, TILE + (thread + 1u) * FAN);
    }
    workgroupBarrier();

    while row <= open {
        let sum = blocked_sum(clamp(row_begin, begin, end) - begin, clamp(row_end, begin, end) - begin, blocked);
        if row < open {
            store_out(row * column_count() + column, sum);
        } else {
            store_carries(column * p.tiles + tile, sum);
        }
        row += THREADS;
        if row <= open {
            row_begin = first_entry(row);
            row_end = first_entry(min(row + 1u, p.rows));
        }
    }
}

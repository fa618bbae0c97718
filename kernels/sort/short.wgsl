// Sorts short rows with a thread for each element, which counts the elements that go before its own.

{% include "sort/keys.wgsl" %}

var<workgroup> keys: array<U, THREADS>;

fn run(group: u32, thread: u32) {
    let start = group * p.group_rows * p.length;
    let bits = load_x(start + thread);
    let key = key_of(bits);
    keys[thread] = key;
    workgroupBarrier();
    if thread >= min(p.group_rows, p.rows - group * p.group_rows) * p.length {
        return;
    }

    let index = thread % p.length;
    let first = thread - index;
    var place = first;
    for (var other = first; other < first + p.length; other++) {
        let rival = keys[other];
        place += u32(select(lt_U(rival, key), le_U(rival, key), other < thread));
    }
    store_out(start + place, {{ "cast_u32_i64(index)" if indices else "bits" }});
}

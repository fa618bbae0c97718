// The least and the greatest of the integers that a workgroup strides over.

var<workgroup> lows: array<T, THREADS>;
var<workgroup> highs: array<T, THREADS>;

fn least(a: T, b: T) -> T { return T(select(a, b, b < a)); }
fn greatest(a: T, b: T) -> T { return T(select(a, b, a < b)); }

fn run(group: u32, thread: u32) {
    var low = highest_T();
    var high = lowest_T();
    for (var first = group * 4u * THREADS; first < p.size; first += p.groups * 4u * THREADS) {
{% for i in range(4) %}
        let x{{ i }} = cast_S_T(load_x(all_x(min(first + {{ i * THREADS }}u + thread, p.size - 1u))));
{% endfor %}
        low = least(low, least(least(x0, x1), least(x2, x3)));
        high = greatest(high, greatest(greatest(x0, x1), greatest(x2, x3)));
    }
    for (var half = THREADS / 2u; half > 0u; half /= 2u) {
        if thread >= half && thread < 2u * half {
            lows[thread] = low;
            highs[thread] = high;
        }
        workgroupBarrier();
        if thread < half {
            low = least(low, lows[thread + half]);
            high = greatest(high, highs[thread + half]);
        }
    }
    if thread == 0u {
        store_out(2u * group, low);
        store_out(2u * group + 1u, high);
    }
}

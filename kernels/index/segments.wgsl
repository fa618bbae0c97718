// Combines each segment of equal, sorted keys into the slot that the key names, a thread for each
// element of a slice. A key outside the array belongs to another launch.
//
// Long segments are crossed as a skip list is. Where one runs into an aligned block of
// 2^(BITS * level) terms, `partials` holds the total of its terms in that block. A launch builds each
// level from the one below, in place, and in the last launch each segment's first thread finishes it.

const BITS = {{ bits }}u;

fn combine(a: T, b: T) -> T {
{% if kind in ("sum", "prod") %}
    return {{ "add_T" if kind == "sum" else "mul_T" }}(a, b);
{% elif T.kind != "c" %}
    return {{ kind }}imum_T(a, b);
{% else %}
    {% set low, high = ("a", "b") if kind == "max" else ("b", "a") %}
    let tied = equal_R(a.re, b.re) & less_R({{ low }}.im, {{ high }}.im);
    return select_T(a, b, !isnan_T(a) & (isnan_T(b) | tied | less_R({{ low }}.re, {{ high }}.re)));
{% endif %}
}

fn term(at: u32, level: u32, within: u32) -> T {
    if level > 0u {
        return load_partials((at >> BITS) * p.width + within);
    }
    return cast_S_T(load_values(cast_i64_u32(load_order(at)) * p.step + slice_values(within)));
}

fn run(group: u32, thread: u32) {
    let index = group * THREADS + thread;
    let number = index / p.width;
    let within = index - number * p.width;
    if number >= p.starts {
        return;
    }
    let start = number * p.span;
    let key = load_keys(start);
    let finishing = p.span == 1u;
    let first = start == 0u || load_keys(start - 1u) != key;
    if first != finishing || key >= p.slots {
        return;
    }

    let position = slot_out(key) + slice_out(within);
    var total = term(start, select(p.levels, 0u, finishing), within);
    var at = start + max(p.span >> BITS, 1u);
    var end = min(start + p.span, p.terms);
    if finishing {
        total = combine(cast_S_T(load_out(position)), total);
        end = p.terms;
    }
    while at < end && load_keys(at) == key {
        let level = min(countTrailingZeros(at) / BITS, p.levels);
        total = combine(total, term(at, level, within));
        at += 1u << ((level * BITS) & 31u);
    }
    if finishing {
        store_out(position, cast_T_S(total));
    } else {
        store_partials((start >> BITS) * p.width + within, total);
    }
}

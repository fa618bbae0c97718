// One pass over the first elements of `x`, whose number only the device knows.
//
// It combines them exactly as `reduce.wgsl` would a vector of that length, so `order_of` here must
// agree with `_gpu/reduce/order.py`. The second pass merges the chunks that the first one left.
// A short vector is not packed first: the kernel reads its mask, and looks each term up.

{% include "reduce/states.wgsl" %}

struct Order { team: u32, chunk: u32, chunks: u32 }

fn divided_up(a: u32, b: u32) -> u32 { return (a + b - 1u) / b; }

fn order_of(terms: u32, depth: u32) -> Order {
    let vectors = max(divided_up(terms, depth), 1u);
    let team = select(min(1u << firstLeadingBit(vectors), THREADS), 1u, terms <= {{ in_turn }}u);
    let steps = divided_up(vectors, team);
    let wanted = select(1u, min({{ full }}u / team, steps / {{ least }}u), steps > {{ one_pass }}u);
    let chunk = min(divided_up(steps, wanted), {{ most }}u) * team * depth;
    return Order(team, chunk, max(divided_up(terms, chunk), 1u));
}

{% if masked %}
{% include "scan/prefix.wgsl" %}

// For each 16 elements, the number chosen before them, and a bit for each in the lower half.
var<workgroup> entries: array<u32, THREADS>;

fn count_terms(thread: u32) -> u32 {
    var bits = 0u;
    for (var i = 0u; i < 16u; i++) {
        let at = 16u * thread + i;
        bits |= u32(at < p.size && load_mask(at)) << i;
    }
    entries[thread] = (sum_before(countOneBits(bits), thread) << 16u) | bits;
    workgroupBarrier();
    let last = entries[THREADS - 1u];
    return (last >> 16u) + countOneBits(last & 0xffffu);
}

fn load_term(number: u32) -> T {
    var entry = 0u;
    for (var step = THREADS / 2u; step > 0u; step /= 2u) {
        entry += select(0u, step, entries[entry + step] >> 16u <= number);
    }
    var bits = entries[entry] & 0xffffu;
    for (var earlier = entries[entry] >> 16u; earlier < number; earlier++) {
        bits &= bits - 1u;
    }
    return load_x(16u * entry + countTrailingZeros(bits));
}
{% else %}
fn count_terms(thread: u32) -> u32 {
    return {{ "order_of(load_count(0u), %du).chunks" % lanes if second else "load_count(0u)" }};
}

fn load_term(number: u32) -> T { return load_x(number); }
{% endif %}

fn term(at: u32, end: u32) -> State {
    var state = nothing();
    if at < end {
        state = State(load_term(at));
    }
    return state;
}

fn run(group: u32, thread: u32) {
{% set depth = 1 if second else lanes %}
    let terms = count_terms(thread);
    let order = order_of(terms, {{ depth }}u);
    let end = select(0u, min((group + 1u) * order.chunk, terms), thread < order.team);
    var state = nothing();
    for (var at = group * order.chunk + thread * {{ depth }}u; at < end; at += order.team * {{ depth }}u) {
{% for d in range(depth) %}
        let s{{ d }} = term(at + {{ d }}u, end);
{% endfor %}
        state = merge(state, {{ {1: "s0", 2: "merge(s0, s1)", 4: "merge(merge(s0, s1), merge(s2, s3))"}[depth] }});
    }

    // A barrier may not depend on a loaded value, so a small team idles through the first turns.
    for (var half = THREADS / 2u; half > 0u; half /= 2u) {
        if thread >= half && thread < 2u * half {
            states[0][thread] = handed(state);
        }
        workgroupBarrier();
        if thread < half && half < order.team {
            state = merge(state, received(states[0][thread + half]));
        }
    }

    if thread == 0u {
        // A lone term is copied, which keeps the sign of a zero.
        if terms == 1u {
            state = State(load_term(0u));
        }
        finish(group, state);
    }
}

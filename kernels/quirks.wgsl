// Asks the adapter which of the known faults it has, with none of the library's workarounds.
// It leaves out those that lose the device or abort.

{% set at = dict(places) %}

// A value that the compiler cannot see.
fn hidden(bits: u32) -> f32 { return bitcast<f32>(bits ^ p.zero); }

fn run(group: u32, thread: u32) {
    let one = 1i + i32(p.zero);
    let nan = hidden(0x7fc00000u);
    let inf = hidden(0x7f800000u);
    let largest = hidden(0x7f7fffffu);
    store_found({{ at.remainder }}u, (-7i * one) % (5i * one) != -2i);
    store_found({{ at.unequal }}u, !(nan != hidden(0x3f800000u)));
    store_found({{ at.maximum }}u, bitcast<u32>(max(nan, f32(one))) == 0x3f800000u);
    store_found({{ at.quotient }}u, largest / hidden(0x7f7ffffeu) < 0.5);
    store_found({{ at.logarithm }}u, abs(log(hidden(0x3f800001u)) * 8388608.0 - 1.0) > 1e-3);
    store_found({{ at.folding }}u, bitcast<u32>(inf * 0.0) << 1u == 0u);
    store_found({{ at.subnormal32 }}u, bitcast<u32>(hidden(3u) * f32(one + 1i)) == 0u);
    store_found({{ at.nan_to_int }}u, i32(nan) != 0i);
{% if types.i64.native %}
    store_found({{ at.widening }}u, u64(-one) >> 32u == 0lu);
{% endif %}
{% if types.f64.native %}
    let tiny = bitcast<f64>(u64(3u + p.zero));
    let tenth = 0.1;
    store_found({{ at.subnormal64 }}u, bitcast<u64>(tiny * f64(one + 1i)) == 0lu);
    store_found({{ at.literal }}u, f64(tenth) != 0.1lf);
    store_found({{ at.rounding }}u, trunc(20000000.25lf * f64(one)) != 20000000.0lf);
{% endif %}
    var stale = false;
    for (var i = 0i; i < 2i * one; i++) {
        var fresh: u32;
        stale |= fresh != 0u;
        fresh += 1u;
    }
    store_found({{ at.variable }}u, stale);

    // Last, since it uses up every loop's turns.
    var turns = 0u;
    var state = 1u;
    while turns < 70000u + p.zero && state != 0u {
        state = state * 3u + 2u;
        turns++;
    }
    store_found({{ at.loop }}u, turns < 70000u);
}

// One pass of a transform, for any length that fits in workgroup memory twice.
//
// Stockham's stages, with the radices as parameters. A thread forms one output of a butterfly at a
// time as a plain sum, so the code is small and every length shares it. `unrolled.wgsl` is faster.
{% include "fft/lines.wgsl" %}


const CAPACITY = {{ capacity }}u;

// The stages go back and forth between the halves.
var<workgroup> terms: array<T, 2u * CAPACITY>;

// The line and the term of an item. Neighbouring items are neighbours in memory.
fn place(item: u32, lines: u32, across: u32) -> vec2<u32> {
    if across != 0u {
        return vec2(item % lines, item / lines);
    }
    return vec2(item / p.length, item % p.length);
}

// Output k of the stage that joins `radix` transforms of `done` terms each.
fn butterfly(start: u32, k: u32, done: u32, radix: u32) -> T {
    let joined = done * radix;
    let step = k % joined * (p.length / joined);
    var at = start + k / joined * done + k % done;
    var sum = terms[at];
    var exponent = 0u;
    for (var i = 1u; i < radix; i++) {
        at += p.length / radix;
        exponent += step;
        exponent -= select(0u, p.length, exponent >= p.length);
        sum = T(fma(terms[at], load_twiddles(exponent), sum));
    }
    return sum;
}

fn run(group: u32, thread: u32) {
    let first = group * p.width;
    let lines = min(p.width, p.count - first);
    let items = lines * p.length;

    for (var item = thread; item < items; item += THREADS) {
        let at = place(item, lines, p.across & 1u);
        let turn = {{ "root(at.y)" if load == "twisted" else "T(1)" }};
        terms[at.x * p.length + at.y] = fetch(start_of(first + at.x), at.y, p.length, turn);
    }
    workgroupBarrier();

    var half = 0u;
    var radices = vec2(p.radices0, p.radices1);  // a byte each
    for (var done = 1u; done < p.length;) {
        let radix = radices.x & 0xffu;
        for (var item = thread; item < items; item += THREADS) {
            let k = item % p.length;
            terms[CAPACITY - half + item] = butterfly(half + item - k, k, done, radix);
        }
        workgroupBarrier();
        radices = vec2((radices.x >> 8u) | (radices.y << 24u), radices.y >> 8u);
        half = CAPACITY - half;
        done *= radix;
    }

    for (var item = thread; item < items; item += THREADS) {
        let at = place(item, lines, p.across & 2u);
        let start = half + at.x * p.length;
        let k = at.y;
        var term = terms[start + k];
{% if store == "twisted" %}
        if 2u * k <= p.length {
            let mirror = terms[start + (p.length - k) % p.length];
            emit_twisted(lines_y(first + at.x), k, p.length, term, mirror, root(k));
        }
{% else %}
        let turn = lines_turn(first + at.x);
        if turn != 0u {
            term = T(term * root(turn * k));
        }
        emit(lines_y(first + at.x), k, p.length, term);
{% endif %}
    }
}

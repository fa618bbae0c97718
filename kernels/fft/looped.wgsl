// One pass of a transform, for any length that fits in workgroup memory twice.
//
// Stockham's stages, with the radices as parameters. A thread forms one output of a butterfly at a
// time as a plain sum, so the code is small and every length shares it. `unrolled.wgsl` is faster.
// In emulated arithmetic a thread forms a whole butterfly of radix 2 or 4, in block floating point.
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

{% if not R.native %}
// The first stage has no twiddles.
fn twiddled(z: T, exponent: u32, done: u32, scale: i32) -> Block {
    if done == 1u {
        return block_of(z, scale);
    }
    return block_turned(z, load_twiddles(exponent), scale);
}

// Joins term j of two or four transforms, the first of which is `at`. Returns whether they were all
// finite; if not, what it wrote is garbage.
fn block_butterfly(at: u32, out: u32, j: u32, done: u32, radix: u32) -> bool {
    let quarter = p.length / 4u;
    var x = array(terms[at], T(0), terms[at + p.length / 2u], T(0));
    if radix == 4u {
        x[1] = terms[at + quarter];
        x[3] = terms[at + 3u * quarter];
    }

    let key = max(max(block_key(x[0]), block_key(x[1])), max(block_key(x[2]), block_key(x[3])));
    let scale = block_scale(key);
    let step = j * (p.length >> firstTrailingBit(2u * done));
    let first = block_of(x[0], scale);
    let opposite = twiddled(x[2], step, done, scale);
    var sum = block_add(first, opposite);
    var gap = block_sub(first, opposite);
    if radix == 4u {
        let second = twiddled(x[1], step / 2u, done, scale);
        let last = twiddled(x[3], step / 2u * 3u, done, scale);
        let odd_sum = block_add(second, last);
        let odd_gap = Block(fixed_sub(second.im, last.im), fixed_sub(last.re, second.re));  // times -i
        terms[out + 2u * done] = block_rounded(block_sub(sum, odd_sum), scale);
        terms[out + 3u * done] = block_rounded(block_sub(gap, odd_gap), scale);
        sum = block_add(sum, odd_sum);
        gap = block_add(gap, odd_gap);
    }
    terms[out] = block_rounded(sum, scale);
    terms[out + done] = block_rounded(gap, scale);
    return key < SOFT_INFINITY;
}

// One thread's share of a stage: a whole butterfly if that has several `outputs`, or else one term.
fn form(item: u32, outputs: u32, half: u32, done: u32, radix: u32) {
    var k = item % p.length;
    let start = half + item - k;
    let destination = CAPACITY - half + item - k;
    var formed = false;
    if outputs > 1u {
        let b = k >> (radix / 2u);
        let j = b & (done - 1u);
        k = (b - j) * radix + j;
        formed = block_butterfly(start + b, destination + k, j, done, radix);
    }
    for (var i = k; !formed && i < k + outputs * done; i += done) {
        terms[destination + i] = butterfly(start, i, done, radix);
    }
}

{% endif %}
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
{% if R.native %}
        for (var item = thread; item < items; item += THREADS) {
            let k = item % p.length;
            terms[CAPACITY - half + item] = butterfly(half + item - k, k, done, radix);
        }
{% else %}
        // Stages of radix 2 and 4 come first, so `done` is a power of two in them.
        let outputs = select(1u, radix, radix % 2u == 0u);
        // Idle threads take each turn too, or FXC would refuse the barrier below.
        for (var first_item = 0u; first_item < items; first_item += THREADS * outputs) {
            let item = first_item + thread * outputs;
            if item < items {
                form(item, outputs, half, done, radix);
            }
        }
{% endif %}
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
            term = times_root(term, root(turn * k));
        }
        emit(lines_y(first + at.x), k, p.length, term);
{% endif %}
    }
}

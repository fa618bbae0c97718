// One thread's implicit QR sweep down a band in workgroup memory, which records its rotations.
//
// A tridiagonal matrix takes Wilkinson's shift. A bidiagonal one takes Golub and Kahan's sweep, or
// where it is nearly singular Demmel and Kahan's without a shift, which moves a zero to the bottom.
{% from "linalg/spectra/limits.wgsl" import eps with context %}

// Entry i of member g is at i * MEMBERS + g. The extra row lets a sweep read past its end.
var<workgroup> diagonal: array<R, (SIZE + 1u) * MEMBERS>;
var<workgroup> beside: array<R, SIZE * MEMBERS>;
var<workgroup> cosines: array<R, SIDES * SIZE * MEMBERS>;
var<workgroup> sines: array<R, SIDES * SIZE * MEMBERS>;

fn record(side: u32, at: u32, turn: Rotation) {
    cosines[side * SIZE * MEMBERS + at] = turn.c;
    sines[side * SIZE * MEMBERS + at] = turn.s;
}

// The lowest block that is not yet diagonal, as positions in the band. `last` is at most `below`.
struct Block { first: u32, last: u32 }

fn next_block(member: u32, below: u32, tries: u32) -> Block {
    // Both bounds widen while the last value makes no progress: a shift cannot tell apart values
    // that differ by its own rounding, and entries far below the norm may be lost in a sweep.
    let tolerance = R({{ eps / 4 if hermitian else eps / 2 }} * cast_u32_R(min(tries, 15u) + 1u));
    let floor = R(select({{ eps * eps }}, {{ eps / 2 }}, bool(tries > 8u)));
    var block = Block(below, below);
    while block.first > member {
        let at = block.first - MEMBERS;
        let size = R(tolerance * (abs(diagonal[at]) + abs(diagonal[block.first])));
        if R(abs(beside[at]) <= larger(size, floor)) {
            beside[at] = R(0);
            if block.first < block.last {
                break;
            }
            block.last = at;
        }
        block.first = at;
    }
    return block;
}

{% if hermitian %}
fn sweep(block: Block) {
    let corner = beside[block.last - MEMBERS];
    let half = R(0.5 * (diagonal[block.last - MEMBERS] - diagonal[block.last]));
    let radius = R(copysign(root(fma(half, half, corner * corner)), half));
    let shift = R(diagonal[block.last] - corner * fence(corner / (half + radius)));
    var on = diagonal[block.first];
    var off = beside[block.first];
    var x = R(on - shift);
    var bulge = off;
    for (var at = block.first; at < block.last; at += MEMBERS) {
        let next_on = diagonal[at + MEMBERS];
        let next_off = beside[at + MEMBERS];
        let turn = rotation_of(x, bulge);
        record(0u, at, turn);
        if at > block.first {
            beside[at - MEMBERS] = turn.length;
        }
        let t = R(fma(turn.s, next_on - on, 2 * turn.c * off));
        diagonal[at] = R(fma(turn.s, t, on));
        on = R(fma(-turn.s, t, next_on));
        x = R(fma(turn.c, t, -off));
        bulge = R(turn.s * next_off);
        off = R(turn.c * next_off);
    }
    beside[block.last - MEMBERS] = x;
    diagonal[block.last] = on;
}
{% else %}
fn sweep_unshifted(block: Block) {
    var right = Rotation(R(1), R(0), R(0));
    var left = right;
    for (var at = block.first; at < block.last; at += MEMBERS) {
        right = rotation_of(R(diagonal[at] * right.c), beside[at]);
        if at > block.first {
            beside[at - MEMBERS] = R(left.s * right.length);
        }
        left = rotation_of(R(left.c * right.length), R(diagonal[at + MEMBERS] * right.s));
        diagonal[at] = left.length;
        record(0u, at, left);
        record(1u, at, right);
    }
    let x = R(diagonal[block.last] * right.c);
    beside[block.last - MEMBERS] = R(x * left.s);
    diagonal[block.last] = R(x * left.c);
}

fn sweep(block: Block) {
    var least = abs_R(diagonal[block.last]);
    var most = least;
    for (var at = block.first; at < block.last; at += MEMBERS) {
        least = smaller(least, abs_R(diagonal[at]));
        most = larger(most, larger(abs_R(diagonal[at]), abs_R(beside[at])));
    }
    if R(least <= {{ 16 * eps }} * most) {
        sweep_unshifted(block);
        return;
    }
    // The smaller singular value of the last two rows.
    let a = abs_R(diagonal[block.last - MEMBERS]);
    let b = abs2_R(beside[block.last - MEMBERS]);
    let c = abs_R(diagonal[block.last]);
    let shift = R(2 * a * fence(c / (root(fma(a + c, a + c, b)) + root(fma(a - c, a - c, b)))));
    var on = diagonal[block.first];
    var off = beside[block.first];
    var x = R((abs(on) - shift) * (copysign(1, on) + shift / on));
    var bulge = off;
    for (var at = block.first; at < block.last; at += MEMBERS) {
        let next_on = diagonal[at + MEMBERS];
        let next_off = beside[at + MEMBERS];
        let right = rotation_of(x, bulge);
        if at > block.first {
            beside[at - MEMBERS] = right.length;
        }
        let upper = R(right.c * off - right.s * on);
        let lower = R(right.c * next_on);
        let left = rotation_of(R(right.c * on + right.s * off), R(right.s * next_on));
        diagonal[at] = left.length;
        x = R(left.c * upper + left.s * lower);
        on = R(left.c * lower - left.s * upper);
        bulge = R(left.s * next_off);
        off = R(left.c * next_off);
        record(0u, at, left);
        record(1u, at, right);
    }
    beside[block.last - MEMBERS] = x;
    diagonal[block.last] = on;
}
{% endif %}

// Block floating point for emulated complex128. The terms of a butterfly share the scale of their
// largest part, so a sum is one of 64-bit integers, and only the results are rounded. The error before
// that is below 2^-53 of the largest part. Every term must be finite.

// Two's complement, in units of 2^(scale - 1081). That leaves three bits for sums to grow into.
struct Block { re: Words, im: Words }

// The high word of the larger part's magnitude, which is below SOFT_INFINITY if both are finite.
fn block_key(z: C128) -> u32 { return max(z.re.high & SOFT_SIZE, z.im.high & SOFT_SIZE); }

fn block_scale(key: u32) -> i32 { return soft_parts(Words(0u, key)).scale; }

// |x| in units of 2^(scale - 1074 - spare), cut off below them.
fn block_magnitude(x: Words, scale: i32, spare: u32) -> Words {
    let parts = soft_parts(x);
    let bits = parts.significand;
    let size = Words(bits.low << spare, (bits.high << spare) | (bits.low >> (32u - spare)));
    let count = u32(min(scale - parts.scale, 63));
    let low = select(size.low, size.high, count >= 32u);
    let high = select(size.high, 0u, count >= 32u);
    let places = count & 31u;
    return Words((low >> places) | ((high << 1u) << (31u - places)), high >> places);
}

// Negates if the top bit of `sign` is set.
fn block_signed(x: Words, sign: u32) -> Words {
    let flip = bitcast<u32>(bitcast<i32>(sign) >> 31u);
    return fixed_sub(Words(x.low ^ flip, x.high ^ flip), Words(flip, flip));
}

@flat fn block_of(z: C128, scale: i32) -> Block {
    let re = block_signed(block_magnitude(z.re, scale, 7u), z.re.high);
    return Block(re, block_signed(block_magnitude(z.im, scale, 7u), z.im.high));
}

// z * w for a root of unity w, whose parts are taken in units of 2^-63. Magnitudes are multiplied, so
// that products which differ only in sign cancel exactly.
@flat fn block_turned(z: C128, w: C128, scale: i32) -> Block {
    let re = block_magnitude(z.re, scale, 8u);
    let im = block_magnitude(z.im, scale, 8u);
    let cosine = block_magnitude(w.re, 1022, 11u);
    let sine = block_magnitude(w.im, 1022, 11u);
    let re_cosine = block_signed(fixed_mul(re, cosine), z.re.high ^ w.re.high);
    let re_sine = block_signed(fixed_mul(re, sine), z.re.high ^ w.im.high);
    let im_cosine = block_signed(fixed_mul(im, cosine), z.im.high ^ w.re.high);
    let im_sine = block_signed(fixed_mul(im, sine), z.im.high ^ w.im.high);
    return Block(fixed_sub(re_cosine, im_sine), fixed_add(re_sine, im_cosine));
}

fn block_add(a: Block, b: Block) -> Block { return Block(fixed_add(a.re, b.re), fixed_add(a.im, b.im)); }
fn block_sub(a: Block, b: Block) -> Block { return Block(fixed_sub(a.re, b.re), fixed_sub(a.im, b.im)); }

// Cancellation is made up for only as far as the least scale.
fn block_rounded_part(x: Words, scale: i32) -> Words {
    let size = block_signed(x, x.high);
    let count = min(wide_leading_zeros(size) - 1u, u32(scale + 3));
    let lowered = select(scale + 3 - i32(count), 0, (x.low | x.high) == 0u);
    return soft_packed(x.high, wide_left_shift(size, count), lowered, false, false);
}

@flat fn block_rounded(z: Block, scale: i32) -> C128 {
    return C128(block_rounded_part(z.re, scale), block_rounded_part(z.im, scale));
}

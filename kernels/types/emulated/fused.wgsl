// a * b + c in emulated binary64, rounded once. The sum is formed in 128 bits, lowest word first.
// Types: emulated float

// Shifts right, and sets the last bit if any set bit was lost.
fn soft_long_shift(x: vec4<u32>, count: u32) -> vec4<u32> {
    let places = min(count, 127u);
    let by_two = places >= 64u;
    let by_one = (places & 32u) != 0u;
    let half = select(x, vec4(x.zw, 0u, 0u), by_two);
    let words = select(half, vec4(half.yzw, 0u), by_one);
    let spilled = (words << vec4(1u)) << vec4(~places);
    let lost = select(0u, x.x | x.y, by_two) | select(0u, half.x, by_one) | spilled.x;
    return (words >> vec4(places)) | vec4(spilled.y | min(lost, 1u), spilled.zw, 0u);
}

fn soft_long_sum(a: vec4<u32>, b: vec4<u32>, carry: bool) -> vec4<u32> {
    let low = U(decode_U(a.xy) + decode_U(b.xy) + wide_word(u32(carry)));
    let top = (a.y & b.y) | ((a.y | b.y) & ~wide_high(low));
    let high = U(decode_U(a.zw) + decode_U(b.zw) + wide_word(top >> 31u));
    return vec4(encode_U(low), encode_U(high));
}

// The leading 64 bits, the last of them sticky.
fn soft_long_head(x: vec4<u32>, exponent: i32) -> SoftParts {
    let by_two = (x.z | x.w) == 0u;
    let half = select(x, vec4(0u, 0u, x.xy), by_two);
    let by_one = half.w == 0u;
    let words = select(half, vec4(0u, half.xyz), by_one);
    let places = countLeadingZeros(words.w);
    let head = (words.zw << vec2(places)) | ((words.yz >> vec2(1u)) >> vec2(~places));
    let lost = min(words.x | (words.y << places), 1u);
    let count = places + select(0u, 64u, by_two) + select(0u, 32u, by_one);
    return SoftParts(wide_join(head.x | lost, head.y), exponent + 64 - i32(count));
}

fn fma_T(a: T, b: T, c: T) -> T {
    let x = soft_normalised(a);
    let y = soft_normalised(b);
    let z = soft_parts(c);
    let product = soft_product(U(x.significand << 10), U(y.significand << 10));
    let addend = vec4(0u, 0u, encode_U(U(z.significand << 9)));
    let product_exponent = select(x.exponent + y.exponent - 20, -9999, product.w == 0u);
    let addend_exponent = z.exponent - 73;
    let product_sign = (a.high ^ b.high) & SOFT_SIGN;
    let opposed = (product_sign ^ c.high) >= SOFT_SIGN;

    // Both end in zeros, so no bit is lost where their exponents are close enough to cancel.
    let swap = product_exponent < addend_exponent;
    let distance = u32(abs(product_exponent - addend_exponent));
    let term = soft_long_shift(select(addend, product, swap), distance);
    let sum = soft_long_sum(select(product, addend, swap), select(term, ~term, opposed), opposed);
    let flipped = sum.w >= SOFT_SIGN;
    let size = soft_long_sum(select(sum, ~sum, flipped), vec4(0u), flipped);
    let head = soft_long_head(size, max(product_exponent, addend_exponent));
    let zero = wide_high(head.significand) == 0u;
    let sign = select(select(product_sign, c.high, swap) ^ sum.w, product_sign & c.high, zero);
    let finite = soft_rounded(sign & SOFT_SIGN, head);

    let endless = !(isfinite_T(a) & isfinite_T(b));
    let nan = isnan_T(c) | (endless & (soft_undefined_product(a, b) | (opposed & !isfinite_T(c))));
    let endless_sign = select(c.high & SOFT_SIGN, product_sign, endless);
    return soft_unless(finite, endless | !isfinite_T(c), nan, endless_sign);
}

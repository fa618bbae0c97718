// a * b and a * b + c in emulated binary64, each rounded once. They are formed in 128 bits, held from
// the lowest word up. That is wide enough for a subnormal factor to keep its leading zeros.
// Types: emulated float

// A magnitude: words * 2^(scale - 1147). Its upper half is scaled like a padded significand.
struct SoftLong { words: vec4<u32>, scale: i32 }

// The exact product of two significands.
//
// What a word of it carries into the next is found from an estimate that drops the factors' last bits.
// The estimate is a little low, and the word's own top bits tell by how much.
fn soft_long_product(x: Words, y: Words) -> vec4<u32> {
    let x_top = x.high >> 6u;
    let y_top = y.high >> 6u;

    let word0 = x.low * y.low;
    let carry0 = wide_carry(x.low, y.low);
    let word1 = x.low * y.high + x.high * y.low + carry0;
    let fine = ((x.low >> 6u) & 0xffffu) * y_top + ((y.low >> 6u) & 0xffffu) * x_top;
    let estimate = (x.low >> 22u) * y.high + (y.low >> 22u) * x.high + (fine >> 10u) + (carry0 >> 22u);
    let word2 = x.high * y.high + ((estimate - (word1 >> 22u) + 0x200u) >> 10u);
    let word3 = (x_top * y_top - (word2 >> 12u) + 0x80000u) >> 20u;
    return vec4(word0, word1, word2, word3);
}

// The exact product, which lies in bits 20 to 125.
fn soft_product(a: T, b: T, zero: bool) -> SoftLong {
    let first = soft_parts(a);
    let second = soft_parts(b);
    let product = soft_long_product(first.significand, second.significand);
    let words = vec4(product.x << 20u, (product.yzw << vec3(20u)) | (product.xyz >> vec3(12u)));
    return SoftLong(words, select(first.scale + second.scale - 1021, -128, zero));
}

// Shifts right, and sets the last bit if any set bit was lost.
fn soft_long_shift(x: vec4<u32>, count: u32) -> vec4<u32> {
    let limited = min(count, 127u);
    let by_two = limited >= 64u;
    let by_one = (limited & 32u) != 0u;
    let places = limited & 31u;
    let half = select(x, vec4(x.zw, 0u, 0u), by_two);
    let words = select(half, vec4(half.yzw, 0u), by_one);
    let spilled = (words << vec4(1u)) << vec4(31u - places);
    let lost = select(0u, x.x | x.y, by_two) | select(0u, half.x, by_one) | spilled.x;
    return (words >> vec4(places)) | vec4(spilled.y | min(lost, 1u), spilled.zw, 0u);
}

@flat fn mul_T(a: T, b: T) -> T {
    let key = max(soft_key(a), soft_key(b));
    let zero = min(soft_key(a), soft_key(b)) == 0u;
    let product = soft_product(a, b, zero);
    let zeros = wide_leading_zeros(Words(product.words.z, product.words.w));
    let count = max(65 - i32(zeros), 63 - product.scale);
    let kept = soft_long_shift(product.words, u32(count));
    let scale = product.scale + count - 63;
    let undefined = zero | (key > SOFT_INFINITY);
    return soft_packed(a.high ^ b.high, Words(kept.x, kept.y), scale, key >= SOFT_INFINITY, undefined);
}

// The bits of x * x. The square of a subnormal number is zero whatever its leading bit, so that bit is
// taken as set, and the product has 105 or 106 bits.
fn square_T(x: T) -> T {
    let significand = Words(x.low, (x.high & 0xfffffu) | 0x100000u);
    let product = soft_long_product(significand, significand);
    let longer = product.w >> 9u;
    let raised = product.yzw << vec3(22u - longer);
    let head = raised.yz | (product.yz >> vec2(10u + longer));
    var kept = Words(head.x | min(product.x | raised.x, 1u), head.y);
    let scale = i32(2u * soft_field(x) + longer) - 1024;
    if scale < 0 {
        kept = wide_sticky_shift(kept, u32(-scale));
    }
    return soft_packed(0u, kept, max(scale, 0), isnan_T(x), true);
}

fn fenced_square_T(x: T) -> T { return square_T(x); }

fn soft_long_sum(a: vec4<u32>, b: vec4<u32>) -> vec4<u32> {
    let sum = a + b;
    let first = sum.x < b.x;
    let second = (sum.y < b.y) | (first & (sum.y == ~0u));
    let third = (sum.z < b.z) | (second & (sum.z == ~0u));
    return vec4(sum.x, sum.yzw + vec3<u32>(vec3(first, second, third)));
}

fn soft_long_increment(x: vec4<u32>, wanted: bool) -> vec4<u32> {
    let first = wanted & (x.x == ~0u);
    let second = first & (x.y == ~0u);
    return x + vec4<u32>(vec4(wanted, first, second, second & (x.z == ~0u)));
}

// The upper half after a shift to the left, with a sticky last bit.
fn soft_long_head(x: vec4<u32>, count: u32) -> Words {
    let half = select(x, vec4(0u, 0u, x.xy), count >= 64u);
    let words = select(half, vec4(0u, half.xyz), (count & 32u) != 0u);
    let places = count & 31u;
    let head = (words.zw << vec2(places)) | ((words.yz >> vec2(1u)) >> vec2(31u - places));
    return Words(head.x | min(words.x | (words.y << places), 1u), head.y);
}

@flat fn fma_T(a: T, b: T, c: T) -> T {
    let key = max(soft_key(a), soft_key(b));
    let vanishes = min(soft_key(a), soft_key(b)) == 0u;
    let product = soft_product(a, b, vanishes);
    let product_sign = a.high ^ b.high;
    let parts = soft_parts(c);
    let padded = soft_padded(parts.significand);
    let addend = vec4(0u, 0u, padded.low, padded.high);

    // Both end in zeros, so no bit is lost where their scales are close enough to cancel.
    let swap = product.scale < parts.scale;
    let first = select(product.words, addend, swap);
    let second = soft_long_shift(select(addend, product.words, swap), u32(abs(product.scale - parts.scale)));

    // For opposed signs the sum is second - first - 1, whose complement is first - second.
    let opposed = (product_sign ^ c.high) >= SOFT_SIGN;
    let sum = soft_long_sum(first ^ vec4(select(0u, ~0u, opposed)), second);
    let negative = sum.w >= SOFT_SIGN;
    let overtaken = opposed & !negative;
    let size = soft_long_increment(sum, overtaken) ^ vec4(select(0u, ~0u, negative));

    let short = (size.z | size.w) == 0u;
    let top = select(size.zw, size.xy, short);
    let zero = (top.x | top.y) == 0u;
    let room = max(product.scale, parts.scale) + 1;
    let count = min(wide_leading_zeros(Words(top.x, top.y)) + select(0u, 64u, short) - 1u, u32(room));
    let scale = select(room - i32(count), 0, zero);

    let endless_product = key >= SOFT_INFINITY;
    let addend_key = soft_key(c);
    let endless_addend = addend_key >= SOFT_INFINITY;
    let endless = endless_product | endless_addend;
    let clash = endless_product & (vanishes | (opposed & endless_addend));
    let undefined = clash | (max(key, addend_key) > SOFT_INFINITY);
    let signed_as_addend = select(swap != overtaken, endless_addend, endless);
    let sign = select(select(product_sign, c.high, signed_as_addend), product_sign & c.high, zero & !endless);
    return soft_packed(sign, soft_long_head(size, count), scale, endless, undefined);
}

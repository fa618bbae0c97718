// IEEE 754 binary64 in integer arithmetic, correctly rounded, subnormal numbers included: tests, sums
// and whole numbers. The other operations are in product.wgsl and quotient.wgsl.
//
// Each is one short path with neither branches nor loops. It computes the finite case, and then
// selects an infinity or NaN instead.
// Types: emulated float

fn signbit_T(x: T) -> bool { return x.high >= SOFT_SIGN; }
fn isnan_T(x: T) -> bool { return soft_key(x) > SOFT_INFINITY; }
fn isinf_T(x: T) -> bool { return soft_key(x) == SOFT_INFINITY; }
fn isfinite_T(x: T) -> bool { return (x.high & SOFT_SIZE) < SOFT_INFINITY; }
fn iszero_T(x: T) -> bool { return ((x.high & SOFT_SIZE) | x.low) == 0u; }

fn abs_T(x: T) -> T { return Words(x.low, x.high & SOFT_SIZE); }
fn neg_T(x: T) -> T { return Words(x.low, x.high ^ SOFT_SIGN); }
fn minus_T(x: T) -> T { return neg_T(x); }
fn copysign_T(x: T, signed: T) -> T {
    return Words(x.low, (x.high & SOFT_SIZE) | (signed.high & SOFT_SIGN));
}

// Whether a's bits come before b's, with -0 before 0. A sign reverses the order.
fn soft_precedes(a: T, b: T) -> bool {
    let flip = select(0u, ~0u, (a.high | b.high) >= SOFT_SIGN);
    return select((a.high ^ flip) < (b.high ^ flip), (a.low ^ flip) < (b.low ^ flip), a.high == b.high);
}

@flat fn lt_T(a: T, b: T) -> bool {
    return soft_precedes(a, b) & (max(soft_key(a), soft_key(b)) - 1u < SOFT_INFINITY);
}
@flat fn le_T(a: T, b: T) -> bool {
    let key = max(soft_key(a), soft_key(b));
    return (key == 0u) | (!soft_precedes(b, a) & (key <= SOFT_INFINITY));
}
fn eq_T(a: T, b: T) -> bool {
    let key = soft_key(a);
    let ignored = select(0u, SOFT_SIGN, key == 0u);
    return (a.low == b.low) & ((a.high | ignored) == (b.high | ignored)) & (key <= SOFT_INFINITY);
}

@flat fn add_T(a: T, b: T) -> T {
    let swap = (a.high & SOFT_SIZE) < (b.high & SOFT_SIZE) + u32(a.low < b.low);
    let larger = select_T(a, b, swap);
    let big = soft_parts(larger);
    let small = soft_parts(select_T(b, a, swap));
    let first = soft_padded(big.significand);
    let second = wide_sticky_shift(soft_padded(small.significand), u32(big.scale - small.scale));

    // x - y is ~(~x + y).
    let flip = select(0u, ~0u, (a.high ^ b.high) >= SOFT_SIGN);
    let low = (first.low ^ flip) + second.low;
    let sum = Words(low ^ flip, ((first.high ^ flip) + second.high + u32(low < second.low)) ^ flip);

    // Cancellation is made up for only as far as the least scale.
    let zero = (sum.low | sum.high) == 0u;
    let count = min(wide_leading_zeros(sum) - 1u, u32(big.scale + 1));
    let scale = select(big.scale + 1 - i32(count), 0, zero);
    let sign = select(larger.high, a.high & b.high, zero);
    let key = soft_key(larger);
    let undefined = zero | (key > SOFT_INFINITY);
    return soft_packed(sign, wide_left_shift(sum, count), scale, key >= SOFT_INFINITY, undefined);
}

// The bits of a + b, where neither has a sign. Nothing cancels, so the sum moves by one place at most.
@flat fn add_unsigned_T(a: T, b: T) -> T {
    let swap = a.high < b.high;
    let big = soft_parts(select_T(a, b, swap));
    let small = soft_parts(select_T(b, a, swap));
    let first = soft_padded(big.significand);
    let second = wide_sticky_shift(soft_padded(small.significand), u32(big.scale - small.scale));
    let low = first.low + second.low;
    let sum = Words(low, first.high + second.high + u32(low < second.low));
    let count = 1u - (sum.high >> 30u);
    let raised = Words(sum.low << count, (sum.high << count) | ((sum.low >> 31u) & count));
    let key = max(soft_key(a), soft_key(b));
    return soft_packed(0u, raised, big.scale + 1 - i32(count), key >= SOFT_INFINITY, key > SOFT_INFINITY);
}

@flat fn sub_T(a: T, b: T) -> T { return add_T(a, neg_T(b)); }

// The bits below the binary point, for a magnitude of at least one.
fn soft_fraction_mask(x: T) -> U { return U(0xfffffffffffff >> u32(min(soft_field(x) - 1023u, 52u))); }

// Adds `nudge` to the bits and drops the fraction. A magnitude below one becomes one if `up`.
fn soft_whole(x: T, nudge: U, up: bool) -> T {
    let whole = from_bits_T(U(to_bits_T(x) + nudge & ~soft_fraction_mask(x)));
    let small = Words(0u, (x.high & SOFT_SIGN) | select(0u, 0x3ff00000u, up));
    return select_T(whole, small, soft_field(x) < 1023u);
}

fn round_inward_T(x: T) -> T { return soft_whole(x, U(0), false); }
fn round_down_T(x: T) -> T {
    let nudge = select_U(U(0), soft_fraction_mask(x), signbit_T(x));
    return soft_whole(x, nudge, signbit_T(x) & !iszero_T(x));
}
fn round_even_T(x: T) -> T {
    let mask = soft_fraction_mask(x);
    let odd = U(to_bits_T(x) & mask + 1 != 0);
    let nudge = U(mask + cast_u32_U(u32(odd)) >> 1);
    return soft_whole(x, nudge, U(magnitude_bits_T(x) > to_bits_T(T(0.5))));
}

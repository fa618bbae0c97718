// Sums of products in extended precision. A narrow filter's state matrix has powers with large
// entries that nearly cancel, and the filter amplifies what they leave. So numbers are kept as two
// words, and are summed in three.

const SIZE = {{ size }}u;
const BLOCK = {{ block }}u;

struct Sum { high: T, middle: T, low: T }

fn sum_from(x: Pair_T) -> Sum { return Sum(x.high, x.low, T(0)); }

// sum + x * y
fn accumulated(sum: Sum, x: Pair_T, y: Pair_T) -> Sum {
    let leading = two_product_T(x.high, y.high);
    let left = two_product_T(x.high, y.low);
    let right = two_product_T(x.low, y.high);
    let high = two_sum_T(sum.high, leading.high);
    let a = two_sum_T(left.high, right.high);
    let b = two_sum_T(high.low, leading.low);
    let c = two_sum_T(a.high, b.high);
    let middle = two_sum_T(sum.middle, c.high);
    let errors = T(a.low + b.low + c.low + middle.low + left.low + right.low);
    return Sum(high.high, middle.high, T(fma(x.low, y.low, errors) + sum.low));
}

// An infinite sum stays so, though its errors are NaN.
fn rounded(sum: Sum) -> Pair_T {
    let first = two_sum_T(sum.high, sum.middle);
    let both = two_sum_T(first.high, T(fence(first.low + sum.low)));
    let is_finite = isfinite_T(both.low);
    return Pair_T(select_T(sum.high, both.high, is_finite), select_T(T(0), both.low, is_finite));
}

fn times_power(x: Pair_T, exponent: i32) -> Pair_T {
    if exponent == 0 {
        return x;
    }
    return Pair_T(ldexp_T(x.high, exponent), ldexp_T(x.low, exponent));
}

// An entry of a power is value * 2^exponent. An unstable filter's powers thus never overflow, and
// leave a state finite for as long as it truly is.
struct Entry { value: Pair_T, exponent: i32 }

fn entry(at: u32) -> Entry {
    return Entry(Pair_T(load_powers(at), load_powers(at + 1u)), i32(high_word_T(load_powers(at + 2u)) & 0xffffu));
}

// A state depends on those of its own section and of earlier ones, which end here.
fn section_end(i: u32) -> u32 { return (i / BLOCK + 1u) * BLOCK; }

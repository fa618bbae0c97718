// Loops over an integer's divisors and bits.
// Types: integer

fn gcd_T(first: T, second: T) -> T {
    var a = first;
    var b = second;
    while T(b != 0) {
        let rest = remainder_T(a, b);
        a = b;
        b = rest;
    }
    return abs_T(a);
}

fn bit_count_T(x: T) -> T {
    var count = T(0);
    var rest = x;
    while T(rest != 0) {
        rest = T(rest & (rest - 1));
        count = T(count + 1);
    }
    return count;
}

// Division of 64-bit integers, where they are emulated or the adapter cannot divide its own.
// Types: i64, u64

// Rounds towards zero. Like WGSL's, x / 0 is x.
fn long_division_T(a: T, b: T) -> T {
{% if T.kind == "u" %}
    // Digits of 19 bits are guessed in float32, so this takes at most five turns.
    let divisor = T(select(b, 1, b == 0));
    let inverse = WIDE_CAUTION / wide_estimate(words_of_T(divisor));
    var quotient = T(0);
    var rest = a;
    while T(rest >= divisor) {
        let guess = wide_whole(max(wide_estimate(words_of_T(rest)) * inverse, 1.0));
        let digit = decode_T(vec2(guess.low, guess.high));
        quotient = T(quotient + digit);
        rest = T(rest - digit * divisor);
    }
    return quotient;
{% else %}
    let size = cast_U_T(long_division_U(cast_T_U(abs_T(a)), cast_T_U(abs_T(b))));
    return T(select(size, -size, (a ^ b) < 0));
{% endif %}
}

fn words_of_T(x: T) -> Words {
    let words = encode_T(x);
    return Words(words.x, words.y);
}

// Where the adapter lacks a 64-bit type, its bits are held in two words.
// Types: emulated real

alias T = Words;

fn decode_T(words: vec2<u32>) -> T { return Words(words.x, words.y); }
fn encode_T(x: T) -> vec2<u32> { return vec2(x.low, x.high); }

fn to_bits_T(x: T) -> U { return {{ "decode_U(encode_T(x))" if U.native else "x" }}; }
fn from_bits_T(bits: U) -> T { return {{ "decode_T(encode_U(bits))" if U.native else "bits" }}; }

fn fence_T(x: T) -> T { return x; }
fn select_T(if_false: T, if_true: T, condition: bool) -> T {
    return Words(select(if_false.low, if_true.low, condition), select(if_false.high, if_true.high, condition));
}

// One level of a summary of each line's zeros, with a thread for each word.
//
// A bit of level 0 marks a zero of the mask. A bit of any other marks a word of the level below
// that has a bit set. The words are a row-major (outer, levels, words, inner) array.

fn run(group: u32, thread: u32) {
    let index = group * THREADS + thread;
    if index >= p.count {
        return;
    }
    let inner = index % p.inner;
    let nth = index / p.inner % p.made;
    let outer = index / p.inner / p.made;
    let level = (outer * p.levels + p.level) * p.words;
    var word = 0u;
    for (var bit = 0u; bit < 32u; bit++) {
        let at = min(32u * nth + bit, p.length - 1u);
{% if first %}
        let is_set = !load_mask((outer * p.length + at) * p.inner + inner);
{% else %}
        let is_set = load_bits((level - p.words + at) * p.inner + inner) != 0u;
{% endif %}
        word |= u32(is_set) << (at & 31u);
    }
    store_bits((level + nth) * p.inner + inner, word);
}

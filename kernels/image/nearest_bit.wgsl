// Finds each element's nearest zero within its line, in the summary that `zero_bits.wgsl` made.

{% include "image/offer.wgsl" %}

const NONE = 0xffffffffu;

fn word_at(line: u32, level: u32, nth: u32) -> u32 {
    return load_bits(line + (level * p.words + nth) * p.inner);
}

// The word that holds bit `at`, without the bits that lie behind it.
fn bits_from(line: u32, level: u32, at: u32, forward: bool) -> u32 {
    let ahead = select(NONE >> (~at & 31u), NONE << (at & 31u), forward);
    return word_at(line, level, at / 32u) & ahead;
}

fn first_bit(word: u32, forward: bool) -> u32 {
    return select(firstLeadingBit(word), firstTrailingBit(word), forward);
}

// The first zero from `place` on in one direction. It climbs until a word has one, and descends.
fn first_zero(line: u32, place: u32, forward: bool) -> u32 {
    var at = place;
    var end = select(0u, p.length - 1u, forward);
    var level = 0u;
    var word = bits_from(line, level, at, forward);
    while word == 0u && at / 32u != end / 32u {
        at = select(at / 32u - 1u, at / 32u + 1u, forward);
        end /= 32u;
        level++;
        word = bits_from(line, level, at, forward);
    }
    at = at / 32u * 32u + first_bit(word, forward);
    while word != 0u && level > 0u {
        level--;
        at = 32u * at + first_bit(word_at(line, level, at), forward);
    }
    return select(at, NONE, word == 0u);
}

fn run(group: u32, thread: u32) {
    let index = group * THREADS + thread;
    if index >= p.count {
        return;
    }
    let inner = index % p.inner;
    let place = index / p.inner % p.length;
    let line = index / p.inner / p.length * p.levels * p.words * p.inner + inner;
    let before = first_zero(line, place, false);
    let after = first_zero(line, place, true);
    let is_later = before == NONE || (after != NONE && after - place < place - before);
    let zero = select(before, after, is_later);
    store_positions(index, select(i32(zero * p.inner + inner), -1, zero == NONE));
{% if not last %}
    store_offers(index, select_T(offer(T(0), zero, place), scalar_far(), zero == NONE));
{% endif %}
}

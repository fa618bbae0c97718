// One axis of a roll: a position moves by one distance before the cut, and by another after it.
// Types: i64

fn wrap_T(position: T, index: T, end: T, before: T, after: T) -> T {
    return T(position + select(after, before, index < end));
}

// Quotients and roots.
// Types: float

fn divide_T(a: T, b: T) -> T { return div_T(a, b); }
fn sqrt_T(x: T) -> T { return root_T(x); }

// Rounding leaves whole numbers as they are.
// Types: bool, integer

fn floor_T(x: T) -> T { return x; }
fn ceil_T(x: T) -> T { return x; }
fn trunc_T(x: T) -> T { return x; }
fn round_T(x: T) -> T { return x; }

{% if T.kind == "b" %}
fn abs_T(x: T) -> T { return x; }
{% endif %}

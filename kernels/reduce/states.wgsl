// The running state of each kind of reduction. `merge` is associative up to rounding, and
// `nothing()` is its identity.

{% if kind == "deviance" %}
// Chan, Golub and LeVeque's update of a mean and a sum of squared deviations.
struct State { value: T, mean: T, count: T }

fn nothing() -> State { return State(T(0), T(0), T(0)); }
fn single(value: T, index: u32) -> State { return State(T(0), value, T(1)); }

fn merge(a: State, b: State) -> State {
    let count = T(grouped(a.count + b.count));
    let gap = T(grouped(b.mean - a.mean));
    let divisor = T(select(count, 1, count == 0));
    // Fast math divides by way of a reciprocal in some kernels and not in others.
    let share = T(grouped({{ "quotient(b.count, divisor)" if FAST_MATH else "b.count / divisor" }}));
    let shift = T(grouped(gap * share));
    let value = T(fma(grouped(shift * a.count), gap, grouped(a.value + b.value)));
    return State(grouped_T(value), T(grouped(a.mean + shift)), count);
}
{% elif kind in ("argmin", "argmax") %}
struct State { index: u32, value: T }

fn nothing() -> State {
    return State(0xffffffffu, {{ "highest_T()" if kind == "argmin" else "lowest_T()" }});
}
fn single(value: T, index: u32) -> State { return State(index, value); }

// As in NumPy, NaN beats every number.
fn beats(a: T, b: T) -> bool {
    return !isnan_T(b) & (isnan_T(a) | T({{ "a < b" if kind == "argmin" else "b < a" }}));
}

fn merge(a: State, b: State) -> State {
    let second = beats(b.value, a.value) | (!beats(a.value, b.value) & (b.index < a.index));
    return State(select(a.index, b.index, second), select_T(a.value, b.value, second));
}
{% else %}
struct State { value: T }

fn nothing() -> State {
    return State({{ {"sum": "T(0)", "prod": "T(1)", "min": "highest_T()", "max": "lowest_T()"}[kind] }});
}
fn single(value: T, index: u32) -> State { return State(value); }

fn merge(a: State, b: State) -> State {
    {% if kind == "prod" and T.kind == "c" %}
    // Multiplying an infinite part by the identity's zero would give NaN.
    if T(a.value == 1) { return b; }
    if T(b.value == 1) { return a; }
    {% endif %}
    {% set combine = {"sum": "add", "prod": "mul", "min": "minimum", "max": "maximum"}[kind] %}
    return State(grouped_T({{ "add_unsigned" if unsigned and not T.native else combine }}_T(a.value, b.value)));
}
{% endif %}

// A state in workgroup memory. wgpu gives a bool there one byte, which not every GPU can write alone.
{% if T.kind != "b" %}
alias Handed = State;
fn handed(state: State) -> State { return state; }
fn received(state: State) -> State { return state; }
{% elif kind in ("argmin", "argmax") %}
alias Handed = vec2<u32>;
fn handed(state: State) -> Handed { return vec2(state.index, u32(state.value)); }
fn received(words: Handed) -> State { return State(words.x, words.y != 0u); }
{% else %}
alias Handed = u32;
fn handed(state: State) -> Handed { return u32(state.value); }
fn received(word: Handed) -> State { return State(word != 0u); }
{% endif %}

var<workgroup> states: array<array<Handed, THREADS>, {{ width }}>;

// The state of one term. Deviations are taken from `origin`, so that a large mean costs no digits.
{% if not merging %}
fn begin(term: T, index: u32, origin: T) -> State {
    return single({{ "fence_T(T(term - origin))" if kind == "deviance" else "term" }}, index);
}
{% elif kind == "deviance" %}
fn resume(value: T, mean: T, count: T) -> State { return State(value, mean, count); }
{% elif kind in ("argmin", "argmax") %}
fn resume(index: I64, value: T) -> State { return State(cast_i64_u32(index), value); }
{% else %}
fn resume(value: T) -> State { return State(value); }
{% endif %}

fn finish(place: u32, state: State) {
{% for field in fields %}
    {% set store = "part0_run" if parts else "store_out_" ~ field %}
    {{ store }}(place, {{ "cast_u32_i64(state.index)" if field == "index" else "state." ~ field }});
{% endfor %}
}

"""Elementwise operations written by users."""

import numpy as np
import pytest
from support import PAGE_BYTES, assert_close, assert_same, counting, sample

import array_api_gpu as xp
from array_api_gpu._gpu import loop_guard
from array_api_gpu._gpu.loop_guard import _RARE

LERP = "fn lerp(a: f32, b: f32, t: f32) -> f32 { return a + t * (b - a); }"
COLLATZ = """
const LIMIT = 1000u;
struct State { n: u32, steps: u32 }  // a member may share its name with a function

/* One step. /* Comments nest. */ fn hidden() {} */
fn run(state: State) -> State {
    return State(select(state.n / 2u, 3u * state.n + 1u, state.n % 2u == 1u), state.steps + 1u);
}

fn steps(p: u32) -> u32 {
    var state = State(p, 0u);
    while state.n > 1u && state.steps < LIMIT {
        state = run(state);
    }
    return state.steps;
}
"""


@pytest.mark.portable
def test_it_broadcasts_and_fuses(gpu, rng):
    a, b = sample(rng, (5, 1), "float32"), sample(rng, 7, "float32")
    x, y = xp.asarray(a, device=gpu), xp.asarray(b, device=gpu)
    lerp = xp.elementwise_kernel(LERP)
    with counting(gpu) as change:
        total = xp.sum(lerp(-x, lerp(x, y, 0.5), 0.25) + 1, axis=1)
        xp.evaluate(total)
    assert change.dispatches == 1
    assert_close(total, np.sum(-0.75 * a + 0.125 * (a + b) + 1, axis=1), rtol=1e-5)


def test_the_same_source_and_other_scalars_compile_nothing(gpu):
    x = xp.asarray(np.float32([1, 2]), device=gpu)
    xp.evaluate(xp.elementwise_kernel(LERP)(x, 0, 0.5))
    with counting(gpu) as change:
        assert_same(xp.elementwise_kernel(LERP)(x, 5, 0.25), np.float32([2, 2.75]))
    assert change.kernels_compiled == 0


@pytest.mark.portable
def test_helpers_may_use_the_names_of_the_library(gpu):
    n = xp.asarray([1, 2, 3, 27], dtype=xp.uint32, device=gpu)
    assert_same(xp.elementwise_kernel(COLLATZ)(n), np.uint32([0, 1, 7, 111]))


COUNT = """
fn count(turns: u32) -> %s {
    var steps = 0u;
    var state = 1u;
    while steps < turns && state != 0u {
        state = state * 3u + 2u;
        steps++;
    }
    return %s;
}
"""


@pytest.mark.portable
@pytest.mark.parametrize("size", [3, 40_000])
def test_each_element_has_all_its_turns(gpu, size):
    turns = np.ones(size, np.uint32)
    turns[[0, 1, 2, *range(256, size, 1024)]] = 30_000
    count, x = xp.elementwise_kernel(COUNT % ("u32", "steps")), xp.asarray(turns, device=gpu)
    assert_same(count(count(count(x))), turns)
    assert int(xp.count_nonzero(count(x) == x)) == size


@pytest.mark.portable
@pytest.mark.parametrize(("type", "result"), [("f32", "f32(steps)"), ("bool", "steps == turns")])
@pytest.mark.parametrize("turns", [65_530, 65_535, 65_537, 200_000])
def test_a_long_loop_runs_in_full_or_raises(gpu, type, result, turns):
    count = xp.elementwise_kernel(COUNT % (type, result))
    x = xp.asarray(np.uint32([1, turns]), device=gpu)
    try:
        total = float(xp.sum(count(x)))
    except RuntimeError as error:
        assert "count: this driver ends" in str(error)
        assert turns > 65_530
    else:
        assert total == (2 if type == "bool" else 1 + turns)


def test_a_loop_is_never_given_padding_or_unchosen_elements(gpu, monkeypatch):
    monkeypatch.setattr(loop_guard, "_ends_long_loops", lambda _: False)
    count = xp.elementwise_kernel(COUNT % ("u32", "steps"))
    a = np.resize(np.uint32([3, 2**32 - 1]), 40_002)
    x = xp.asarray(a, device=gpu)
    assert int(xp.sum(count(x[x < 9]))) == 60_003
    with counting(gpu) as change:
        xp.evaluate(xp.max(count(x[:10:2] + 1) + 1))
    assert change.dispatches == 2


def test_a_function_with_a_loop_may_return_any_value(gpu):
    x = xp.asarray(np.uint32([0, 5]), device=gpu)
    count = xp.elementwise_kernel(COUNT % ("u32", f"steps + {_RARE}u"))
    assert_same(count(x), np.uint32([_RARE, _RARE + 5]))
    assert_same(count(x[:0]), np.uint32([]))
    assert_same(count(x[0]), np.uint32(_RARE))


@pytest.mark.portable
@pytest.mark.parametrize(
    ("body", "expected", "repairs"),
    [
        ("return x % 5;", -2, 1),
        ("return 1 - 3 * x % -4 * 2 + x % (x + 7);", 3, 2),
        ("return 1 + -x % bitcast<i32>(9u % 5u) % max(2, x % 3);", 2, 3),
        ("var v = array(x, 1); v[0] %= 2 + 3; return v[0];", -2, 1),
        ("let v = vec2<i32>(x, 9) % 4; return 20 % v.x + (v % vec2(2)).x;", 1, 3),
        ("if 0 > (x) % 2 && x % 3 < 0 { return 1; } return 0;", 1, 2),
        ("var i = x; for (; i < -4; i %= 4) {} return i;", -3, 1),
        ("const K = 7 % 4; return K + i32(f32(x) % 4.0);", 0, 0),
    ],
)
def test_a_signed_remainder_has_the_sign_of_its_dividend(gpu, body, expected, repairs):
    f = xp.elementwise_kernel(f"fn f(x: i32) -> i32 {{ {body} }}")
    assert_same(f(xp.asarray(np.int32([-7]), device=gpu)), np.int32([expected]))
    # Only NVIDIA would show a remainder that was left as it is.
    assert f.check_on(gpu).op.source.count("%") == body.count("%") - repairs


def test_the_target_of_a_remainder_is_found_once(gpu):
    f = xp.elementwise_kernel("""
        fn next(at: ptr<function, u32>) -> u32 { *at += 1u; return *at; }
        fn f(x: i32) -> i32 {
            var values = array(0, x, 100);
            var at = 0u;
            values[next(&at)] %= 4;
            return values[1] + 10 * i32(at);
        }
    """)
    assert_same(f(xp.asarray(np.int32([-7]), device=gpu)), np.int32([7]))
    assert "%" not in f.check_on(gpu).op.source


@pytest.mark.portable
def test_a_variable_starts_at_zero_in_each_turn(gpu):
    f = xp.elementwise_kernel("""
        fn f(n: u32) -> u32 {
            var total = 0u;
            for (var i = 0u; i < n; i++) {
                var fresh: array<u32, 2>;
                fresh[1] += 1u;
                total += fresh[1];
            }
            return total;
        }
    """)
    assert_same(f(xp.asarray(np.uint32([4]), device=gpu)), np.uint32([4]))


def test_64_bit_rounding_and_widening():
    device = xp.Domain().gpu
    a = np.array([0.5, -1.5, 2.5, -0.7, 20_000_000.25, -30_000_001.5, 1e300, np.inf])
    for name in ("trunc", "round"):
        f = xp.elementwise_kernel(f"fn f(x: f64) -> f64 {{ return {name}(x); }}", device=device)
        assert_same(f(xp.asarray(a, device=device)), getattr(np, name)(a))
    source = "fn f(x: i32) -> i64 { return i64(u64(x) >> 32u) + i64(u32(x)); }"
    f = xp.elementwise_kernel(source, device=device)
    assert_same(f(xp.asarray(np.int32([-1]), device=device)), [2 * (2**32 - 1)])


def test_two_functions_of_one_name_fuse(gpu):
    source = "fn f(x: i32) -> i32 { return %s; } fn other(x: i32) -> bool { return x > 4; }"
    double, next_up = (
        xp.elementwise_kernel(source % body, name="f") for body in ("2 * x", "x + 1")
    )
    x = xp.asarray([1, 2], dtype=xp.int8, device=gpu)
    assert_same(double(next_up(x)), np.int32([4, 6]))
    assert_same(xp.elementwise_kernel(source % "x")(double(x) + 2), [False, True])


def test_64_bit_types_work_where_they_are_native(gpu):
    source = "fn f(x: f64, n: i64) -> f64 { return sqrt(x) + f64(n); }"
    with pytest.raises(TypeError, match="emulates"):
        xp.elementwise_kernel(source, device=xp.Domain(portable=True).gpu)
    device = xp.Domain().gpu
    f = xp.elementwise_kernel(source, device=device)
    assert_close(f(xp.asarray([2.0], device=device), 1 << 40), [2**0.5 + 2**40], rtol=3e-16)


def test_empty_scalar_and_paged_arrays(gpu, paged):
    lerp = xp.elementwise_kernel(LERP)
    for shape, device in [((), gpu), ((0, 2), gpu), ((PAGE_BYTES,), paged)]:
        x = xp.asarray(np.ones(shape, np.float16), device=device)
        assert_same(lerp(x, 3, 0.5), np.full(shape, 2, np.float32))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("let y = x +;", "expected"),
        ("let y = missing(x);", "missing"),
        ("let y: u32 = x;", "u32"),
        ("return 1u;", "return type"),
        ("workgroupBarrier();", "other threads"),
        ("let y = subgroupAdd(x);", "other threads"),
        ("let y = log(f64(x));", "loses the device"),
        ("let y = log(2.0lf);", "loses the device"),
        ("let y = countLeadingZeros(u64(x));", "abort"),
        ("let y = reverseBits(1lu);", "abort"),
        ("/* never closed", "comment"),
    ],
)
def test_a_mistake_raises_with_its_line(gpu, line, message):
    source = f"/* first\nsecond */\nfn f(x: f32) -> f32 {{\n    {line}\n    return x;\n}}"
    with pytest.raises(ValueError, match=f"line 4: .*{message}") as error:
        xp.elementwise_kernel(source)
    assert str(error.value).endswith(line)
    assert "user" not in str(error.value)
    assert_same(xp.asarray([1], device=gpu) + 1, [2])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("", "no function"),
        ("fn f() -> f32 { return 1.0; }", "at least one parameter"),
        ("fn f(x: f32) {}", "a result"),
        ("fn f(x: vec2<f32>) -> f32 { return x.x; }", "must be one of"),
        ("fn f(x: f32) -> f32 {", "line 1"),
        ("fn f(x: f32) -> f32 { return f(x); }", "recursive"),
        (f"var<private> state: f32; {LERP}", "`var` is not allowed"),
        (f"@compute @workgroup_size(1) fn main() {{}} {LERP}", "`compute` is not allowed"),
    ],
)
def test_a_source_of_the_wrong_form_is_refused(source, message):
    with pytest.raises(ValueError, match=message):
        xp.elementwise_kernel(source)


def test_wrong_arguments_name_the_function(gpu):
    steps, x = xp.elementwise_kernel(COLLATZ), xp.ones(2, device=gpu)
    with pytest.raises(TypeError, match="steps: takes 1 arguments, got 2"):
        steps(x, x)
    with pytest.raises(TypeError, match="steps: argument 1 must fit uint32, got float64"):
        steps(x)
    with pytest.raises(TypeError, match="steps"):
        steps(3)
    with pytest.raises(TypeError, match="only on GPU devices"):
        steps(xp.ones(2, dtype=xp.uint32, device="cpu"))
    with pytest.raises(TypeError, match="must be a str"):
        xp.elementwise_kernel(LERP.encode())
    with pytest.raises(ValueError, match="no function 'g'"):
        xp.elementwise_kernel(LERP, name="g")


@pytest.mark.parametrize("is_limited", [False, True])
def test_it_works_under_jit_and_in_loops(gpu, monkeypatch, is_limited):
    monkeypatch.setattr(loop_guard, "_ends_long_loops", lambda _: is_limited)
    count, a = xp.elementwise_kernel(COUNT % ("u32", "steps")), np.uint32([[3, 9], [5, 0]])
    x = xp.asarray(a, device=gpu)
    assert_same(xp.jit(lambda x, n: count(x.T + n)[0] + 1)(x, 2), a.T[0] + 3)
    assert_same(xp.fori_loop(0, 3, lambda _, y: count(y) + 1, x), a + 3)
    assert_same(xp.while_loop(lambda y: y[0, 0] < 5, lambda y: count(y) + 1, x), a + 2)
    assert_same(xp.cond(x[1, 1] > 0, lambda: count(x - 1), lambda: count(x)), a)

    def masked(y):
        y[y < 9] = count(y[y < 9])

    with pytest.raises(TypeError, match="needs an array's values"):
        xp.jit(masked)(x)


def test_a_long_loop_runs_in_full_or_raises_under_jit_and_in_loops(gpu, monkeypatch):
    monkeypatch.setattr(loop_guard, "_limits_loops", {})
    count = xp.elementwise_kernel(COUNT % ("u32", "steps"))
    for f in (xp.jit(count), lambda x: xp.fori_loop(0, 3, lambda _, y: count(y), x)):
        assert f(xp.asarray(np.uint32([1, 30_000]), device=gpu)).tolist() == [1, 30_000]
        try:
            assert f(xp.asarray(np.uint32([1, 200_000]), device=gpu)).tolist() == [1, 200_000]
        except RuntimeError as error:
            assert "count: this driver ends" in str(error)

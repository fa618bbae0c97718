"""Elementwise operations written by users."""

import numpy as np
import pytest
from support import PAGE_BYTES, assert_close, assert_same, counting, sample

import array_api_gpu as xp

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

"""The text that kernels are made of. None of this needs a device."""

import pytest
from inlined_size import inlined_operations

from array_api_gpu._gpu.shader.formulas import expand
from array_api_gpu._gpu.shader.inlining import flatten
from array_api_gpu._gpu.shader.library import Library
from array_api_gpu._gpu.shader.types import Types

HELPERS = {
    "twice": "fn twice(x: u32) -> u32 { return x + x; }",
    "mixed": "fn mixed(a: u32, b: u32) -> u32 {\n    let x = twice(b);\n    return min(a, x);\n}",
    "looped": "fn looped(x: u32) -> u32 {\n    var y = x;\n    return y;\n}",
}


def test_only_a_native_float_keeps_its_operators():
    types = Types(int64=False, float64=False)
    spelled = {name: expand(f"{name}(a - b * c)", types, bool) for name in ("F32", "F64", "C64")}
    assert spelled == {
        "F32": "(a - (b * c))",
        "F64": "sub_f64(a, mul_f64(b, c))",
        "C64": "sub_c64(a, mul_c64(b, c))",
    }


def test_a_flat_function_has_no_calls_and_the_same_operations():
    main = "@flat fn main(x: u32, b: u32) -> u32 { return mixed(b, twice(x) * 3u); }"
    flat = flatten(main, HELPERS.get)
    assert not any(name in flat for name in HELPERS)
    assert inlined_operations(flat) == inlined_operations("\n".join([main, *HELPERS.values()])) == 4


def test_a_flat_function_refuses_other_statements():
    with pytest.raises(SyntaxError, match="looped"):
        flatten("@flat fn main(x: u32) -> u32 { return looped(x); }", HELPERS.get)


def test_each_type_has_one_spelling_in_a_linked_kernel():
    kernel = {
        "main": "fn main() { var a: Pair; var b: array<F32, 2>; }",
        "Pair": "alias Pair = array<F16, 2>;",
    }
    source = Library(Types(int64=False, float64=False), {"QUICK_HALF": False}).link(kernel)
    assert "alias" not in source and source.count("array<f32, 2>") == 2

"""Loops and branches that stay on the device, with JAX's conventions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from .._core.dtypes import BOOL, INT64, PYTHON_DTYPES, SCALAR_TYPES, weakened
from .._core.layout import WEAK
from .._core.tensor import Backend, Tensor, device_mismatch
from .._devices.placement import as_device
from .._transforms import loops
from .._transforms.traced import number_of, on_host
from .._transforms.tracer import tracing_backend
from .._transforms.trees import are_alike, leaves, leaves_like, map_leaves, rebuilt
from .arguments import as_int
from .array_object import Array
from .conversion import filled
from .implicit import is_uploadable, not_an_array, uploaded
from .signatures import NUMBERS

__all__ = ["cond", "fori_loop", "scan", "while_loop"]


def _check_callable(function: str, *functions: Any) -> None:
    for f in functions:
        if not callable(f):
            raise TypeError(f"{function}: needs a function, got {type(f).__name__}")


def _backend_of(function: str, *trees: Any) -> Backend:
    arrays = [x._tensor for x in leaves(trees) if type(x) is Array and not number_of(x._tensor)]
    for x in arrays:
        if x.backend is not arrays[0].backend:
            raise device_mismatch(function, arrays[0], x)
    return arrays[0].backend if arrays else tracing_backend() or as_device(function, None)._backend


def _tensors(
    function: str, items: Sequence[Any], backend: Backend, *, carried: bool = False
) -> list[Tensor]:
    """A Python number that is `carried` keeps all its digits, since its dtype is still open."""

    def tensor(x: Any) -> Tensor:
        if type(x) is Array:
            return x._tensor
        if is_uploadable(x):
            return uploaded(function, x, backend.device)
        if type(x) not in NUMBERS:
            raise not_an_array(
                function, x, "arrays and numbers, or tuples, lists and dicts of them"
            )
        x = weakened(x)
        dtype = PYTHON_DTYPES[type(x)] if carried and type(x) in (float, complex) else None
        made = filled(function, (), x, dtype, backend.device)
        return made.view(WEAK) if type(x) in SCALAR_TYPES else made

    return list(map(tensor, items))


def _structure(tree: Any) -> Any:
    return map_leaves(lambda _: ..., tree)


def _tensors_like(
    function: str, what: str, model: Any, tree: Any, backend: Backend
) -> list[Tensor]:
    if not are_alike(model, tree):
        raise TypeError(
            f"{function}: {what} must be nested alike, got {_structure(model)} and "
            f"{_structure(tree)}"
        )
    return _tensors(function, leaves_like(function, model, tree), backend, carried=True)


def _arrays(model: Any, tensors: Sequence[Tensor]) -> Any:
    return rebuilt(model, map(Array, tensors))


def _truth(function: str, what: str, x: Any, backend: Backend) -> Tensor:
    (flag,) = _tensors(function, [x], backend)
    if flag.size != 1:
        raise TypeError(
            f"{function}: {what} must be one truth value, got shape {flag.shape}; reduce it with "
            "any or all, or choose element by element with where"
        )
    return flag.reshape(()).copy(BOOL)


def cond(
    pred: Any, true_fun: Callable[..., Any], false_fun: Callable[..., Any], *operands: Any
) -> Any:
    """`true_fun(*operands) if pred else false_fun(*operands)`, without reading `pred` in Python.

    Both functions are traced, and must give the same shapes and dtypes. Only the writes and the
    errors of the chosen one happen.

    >>> import array_api_gpu as xp
    >>> x = xp.asarray([1.0, -3.0])
    >>> xp.cond(xp.sum(x) < 0, xp.negative, xp.positive, x).tolist()
    [-1.0, 3.0]
    """
    _check_callable("cond", true_fun, false_fun)
    if type(pred) in NUMBERS:
        return (true_fun if pred else false_fun)(*operands)
    backend = _backend_of("cond", pred, operands)
    models: list[Any] = []

    def branch(f: Callable[..., Any]) -> Callable[[], list[Tensor]]:
        def traced() -> list[Tensor]:
            result = f(*map_leaves(lambda x: x, operands))  # each gets lists and dicts of its own
            models.append(map_leaves(id, result))
            return _tensors_like("cond", "the results of both branches", models[0], result, backend)

        return traced

    flag = _truth("cond", "pred", pred, backend)
    results = loops.cond("cond", flag, branch(true_fun), branch(false_fun))
    return _arrays(models[0], results)


def while_loop(
    cond_fun: Callable[[Any], Any], body_fun: Callable[[Any], Any], init_val: Any
) -> Any:
    """Repeat `val = body_fun(val)` from `init_val` for as long as `cond_fun(val)` holds.

    Both are traced, and `val` keeps its shapes and dtypes. It is the loop's own copy, which the
    body may write to. The host waits once for many turns. There is no gradient.

    >>> import array_api_gpu as xp
    >>> float(xp.while_loop(lambda x: x < 100, lambda x: 2 * x, xp.asarray(3.0)))
    192.0
    """
    _check_callable("while_loop", cond_fun, body_fun)
    return _while("while_loop", cond_fun, body_fun, init_val, _backend_of("while_loop", init_val))


def _while(
    function: str,
    test: Callable[[Any], Any],
    body: Callable[[Any], Any],
    init: Any,
    backend: Backend,
) -> Any:
    what = "the carry and what the body returns"
    results = loops.while_loop(
        function,
        backend,
        lambda carry: _truth(function, "the condition", test(_arrays(init, carry)), backend),
        lambda carry: _tensors_like(function, what, init, body(_arrays(init, carry)), backend),
        _tensors(function, leaves(init), backend, carried=True),
    )
    return _arrays(init, results)


def fori_loop(
    lower: Any,
    upper: Any,
    body_fun: Callable[[Array, Any], Any],
    init_val: Any,
    *,
    unroll: Any = None,
) -> Any:
    """Repeat `val = body_fun(i, val)` from `init_val` for each `i` in `range(lower, upper)`.

    The body is traced. `i` is a 0-d array that promotes like a Python integer, and `val` is as in
    `while_loop`. There is a gradient unless a bound is an array. `unroll` is ignored.

    >>> import array_api_gpu as xp
    >>> xp.fori_loop(0, 4, lambda i, x: x + i, xp.zeros(2)).tolist()
    [6.0, 6.0]
    """
    name = "fori_loop"
    _check_callable(name, body_fun)
    backend = _backend_of(name, init_val, lower, upper)
    first, last = (_bound(x) for x in (lower, upper))
    if any(type(x) is Tensor and not number_of(x) for x in (first, last)):
        start, stop = (Array(x) if type(x) is Tensor else x for x in (first, last))

        def advance(state: Any) -> Any:
            i, carry = state
            return i + 1, body_fun(Array(i._tensor.clone().view(WEAK)), carry)

        return _while(name, lambda state: state[0] < stop, advance, (start, init_val), backend)[1]

    def step(index: Tensor, carry: loops.Tensors, _: loops.Tensors) -> Any:
        result = body_fun(Array(index + first), _arrays(init_val, carry))
        return _tensors_like(
            name, "the carry and what the body returns", init_val, result, backend
        ), ()

    turns = on_host(_turns, first, last) or _turns(first, last)
    loop = loops.CountedLoop(
        name, backend, step, _tensors(name, leaves(init_val), backend, carried=True), (), turns
    )
    return _arrays(init_val, loop.run(())[0])


def _bound(x: Any) -> Any:
    if type(x) is not Array:
        return as_int("fori_loop", "each bound", x)
    if x.ndim or x.dtype.kind not in "iu":
        raise TypeError(
            f"fori_loop: each bound must be an integer, got {x.dtype} of shape {x.shape}"
        )
    return on_host(int, x._tensor) or x._tensor.copy(INT64)


def _turns(lower: Any, upper: Any) -> int:
    return max(upper - lower, 0)


def scan(
    f: Callable[[Any, Any], tuple[Any, Any]],
    init: Any,
    xs: Any = None,
    length: int | None = None,
    reverse: bool = False,
    unroll: Any = 1,
) -> tuple[Any, Any]:
    """Repeat `carry, y = f(carry, x)` from `init` for each `x` along the first axis of `xs`.

    Returns the last carry, and each `y` stacked along a new first axis. Without `xs`, `length` says
    how many turns there are. `reverse` goes from the last `x` to the first, and keeps each `y`
    beside its `x`. `f` is traced and gets copies, as in `while_loop`. `unroll` is ignored.

    >>> import array_api_gpu as xp
    >>> total, sums = xp.scan(lambda c, x: (c + x, c + x), 0.0, xp.asarray([1.0, 2.0, 3.0]))
    >>> float(total), sums.tolist()
    (6.0, [1.0, 3.0, 6.0])
    """
    _check_callable("scan", f)
    backend = _backend_of("scan", init, xs)
    stacks = _tensors("scan", leaves(xs), backend)
    lengths = {x.shape[0] if x.ndim else -1 for x in stacks}
    lengths |= set() if length is None else {as_int("scan", "length", length)}
    if len(lengths) != 1 or min(lengths) < 0:
        raise ValueError(
            "scan: needs a length, or arrays in xs whose first axes all have that length, got "
            f"length={length} and shapes {[x.shape for x in stacks]}"
        )
    model = None

    def step(_: Tensor, carry: loops.Tensors, rows: loops.Tensors) -> Any:
        nonlocal model
        pair = f(_arrays(init, carry), _arrays(xs, rows))
        if not isinstance(pair, (tuple, list)) or len(pair) != 2:
            raise TypeError(f"scan: f must return a pair, (carry, y), got {type(pair).__name__}")
        model = map_leaves(id, pair[1])
        carried = _tensors_like(
            "scan", "the carry and what f returns for it", init, pair[0], backend
        )
        return carried, _tensors("scan", leaves(pair[1]), backend)

    carries, rows = (
        _tensors("scan", leaves(init), backend, carried=True),
        list(map(loops.row_type, stacks)),
    )
    last, stacked = loops.CountedLoop("scan", backend, step, carries, rows, min(lengths)).run(
        stacks, bool(reverse)
    )
    return _arrays(init, last), _arrays(model, stacked)

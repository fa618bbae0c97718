"""The public functions: their conventions, their choices at kinks, and what they refuse."""

import collections
import concurrent.futures
import gc
import math
import pickle
import threading
import tracemalloc
import weakref

import numpy as np
import pytest
from differences import check_gradients
from support import assert_close, assert_same, counting, host

import array_api_gpu as xp
import array_api_gpu.numpy as onp
from array_api_gpu._core import stack

Pair = collections.namedtuple("Pair", "first second")


def cpu(values, dtype=None):
    return xp.asarray(np.asarray(values, dtype or "float64"), device="cpu")


def slope(f, values):
    return host(xp.grad(lambda x: xp.sum(f(x)))(cpu(values))).tolist()


# Conventions


def test_nested_arguments_and_auxiliary_results():
    def f(scale, tree, *, shift):
        pair = tree["pair"]
        return scale * xp.sum(pair.first * tree["list"][0]) + shift, {"note": pair.second + 1}

    tree = {"pair": Pair(cpu([1, 2]), cpu([5], "float32")), "list": [cpu([3, 4]), None]}
    (value, aux), (by_scale, by_tree) = xp.value_and_grad(f, (0, -1), True)(2.0, tree, shift=1)
    assert (float(value), float(by_scale), by_tree["list"][1]) == (23, 11, None)
    assert_same(aux["note"], np.float32([6]))
    assert_same(by_tree["pair"].first, [6.0, 8.0])
    assert_same(by_tree["pair"].second, np.float32([0]))
    assert_same(by_tree["list"][0], [2.0, 4.0])


def test_arguments_and_gradients_share_no_memory(device):
    def f(a, b):
        a *= 2
        return xp.sum(a + b + b + x)

    x = xp.ones(3, device=device)
    a, b = xp.grad(f, (0, 1))(x, x)
    a += 1
    assert [host(y).tolist() for y in (x, a, b)] == [[1] * 3, [3] * 3, [2] * 3]


def test_an_argument_is_copied_only_if_it_is_written_to(gpu):
    x = xp.asarray(np.ones(4), device=gpu)
    xp.synchronize(gpu)
    with counting(gpu) as counted:
        y, _ = xp.vjp(lambda x: x, x)
        z, _ = xp.vjp(lambda x: x, x)
        w, _ = xp.vjp(lambda x: x, x)
        xp.evaluate(y, z, w)
    assert counted.dispatches == 0
    x[0] = 2
    y[1] = 3
    z[2:].copy_from(np.zeros(2))
    expected = [[2, 1, 1, 1], [1, 3, 1, 1], [1, 1, 0, 0], [1, 1, 1, 1]]
    assert [host(a).tolist() for a in (x, y, z, w)] == expected


@pytest.mark.parametrize("dtype", ["float16", "float32", "complex64"])
def test_a_gradient_has_the_dtype_of_its_argument(dtype):
    g = xp.grad(lambda x: xp.sum(xp.abs(x * cpu([1, 2])) ** 2))(cpu([1, -3], dtype))
    assert_close(g, np.asarray([2, -24], dtype), rtol=1e-6)


def test_a_complex_gradient_points_uphill():
    assert complex(xp.grad(lambda z: xp.abs(z) ** 2)(cpu(3 + 4j, complex))) == pytest.approx(6 + 8j)


def test_branches_loops_and_prints(capsys):
    def root(a):
        x = a
        while xp.abs(x * x - a) > 1e-14:
            x = (x + a / x) / 2
        print(x, repr(x), f"{x:.2f}", xp.stop_gradient(x).item())
        return x if x > 0 else -x

    assert float(xp.grad(root)(cpu(4))) == pytest.approx(0.25)
    assert "2.00" in capsys.readouterr().out


def test_nested_gradients_keep_their_arguments_apart():
    assert float(xp.grad(lambda x: x * xp.grad(lambda y: x + y)(x))(cpu(1))) == 1
    assert float(xp.grad(lambda x: x * xp.grad(lambda y: x * y)(x))(cpu(3))) == 6
    assert float(xp.grad(xp.grad(xp.grad(xp.sin)))(cpu(0))) == -1


def test_a_pullback_outlives_writes(device):
    x, c = (xp.asarray([0.0, 1.0], device=device) + k for k in (0, 2))
    y, pullback, aux = xp.vjp(lambda x: ({"y": xp.exp(x * c)}, 7), x, has_aux=True)
    for array in x, c, y["y"]:
        array[...] = 9
    for _ in range(2):
        (g,) = pullback({"y": xp.ones(2, device=device)})
        assert_close(g, [2, 3 * math.exp(3)], rtol=1e-12)
    assert aux == 7


def test_jacobian_and_hessian():
    a, x = cpu([[1, 2], [3, 4], [5, 6]]), cpu([1, -1])
    blocks = xp.jacobian(lambda a, x: {"y": a @ x}, (0, 1))(a, x)["y"]
    assert_same(blocks[0], np.eye(3)[..., None] * host(x))
    assert_same(blocks[1], host(a))
    curvature, aux = xp.hessian(lambda x: (xp.sum((a @ x) ** 2), "aux"), has_aux=True)(x)
    assert_same(curvature, 2 * host(a).T @ host(a))
    assert aux == "aux"
    assert xp.jacobian(lambda x: x[:0])(x).shape == (0, 2)


def test_stop_gradient_holds_at_every_level():
    def f(x):
        return x * x * xp.stop_gradient({"x": x, "n": 1})["x"]

    assert (float(xp.grad(f)(cpu(3))), float(xp.grad(xp.grad(f))(cpu(3)))) == (18, 6)
    assert slope(lambda x: x * np.asarray(xp.stop_gradient(x)).sum(), [1, 2]) == [3, 3]


# Writes that do not come from operators


def test_copy_from_is_a_write(device):
    def f(x):
        c = xp.full(2, 3.0, device=device)
        y = x * c
        c.copy_from(np.zeros(2))
        y[:1].copy_from(np.ones(1))
        return xp.sum(y)

    assert_same(xp.grad(f)(xp.ones(2, device=device)), [0.0, 3.0])


def test_numpy_may_reuse_a_buffer():
    buffer = np.zeros(2)
    shared = xp.asarray(buffer, device="cpu")

    def f(x):
        total = 0
        for value in 1, 10:
            buffer[:] = value
            total = total + x * shared
        buffer[:] = 0
        return total

    assert slope(f, [1, 1]) == [11, 11]


def test_the_host_of_a_shared_domain_may_write():
    domain = xp.Domain(shared=True)
    c, d = (xp.asarray([2.0, 3.0], device=domain.gpu) for _ in "cd")

    def f(x):
        y = x * c * d
        with c.host_write() as view:
            view[:] = 0
        d.to_device(domain.cpu)[...] = 0
        with pytest.raises(TypeError, match="host_read: a gradient"):
            y.host_read()
        return xp.sum(y)

    assert_same(xp.grad(f)(xp.ones(2, device=domain.gpu)), [4.0, 9.0])


# Choices


def test_ties_and_kinks():
    assert slope(xp.max, [1, 3, 3]) == [0, 0.5, 0.5]
    assert slope(xp.nn.relu, [-1, 0, 1]) == [0, 0.5, 1]
    assert slope(xp.abs, [-1, 0, 1]) == [-1, 0, 1]
    assert slope(lambda x: xp.clip(x, 0, 1), [-1, 0, 1, 2]) == [0, 1, 1, 0]
    assert slope(lambda x: xp.sort(x) * cpu([1, 2]), [5, 5]) == [1, 2]
    assert slope(lambda x: xp.hypot(x, 0), [0]) == [0]
    assert slope(lambda x: x ** cpu([0, 1, 2]), [0, 0, 0]) == [0, 1, 0]
    assert slope(lambda x: 0**x, [2]) == [0]
    assert slope(lambda x: xp.special.xlogy(0, x), [0]) == [0]
    assert slope(lambda x: xp.where(x > 0, x, x + math.nan), [2]) == [1]
    assert slope(xp.special.logsumexp, [0, 0, -math.inf]) == [0.5, 0.5, 0]


@pytest.mark.parametrize(
    ("f", "x"),
    [
        (xp.prod, [2, 0, 3]),
        (xp.prod, [0, 0, 3]),
        (xp.cumulative_prod, [2, 0, 3, 0, 5]),
        (xp.nn.log_softmax, [1, 1, 0]),
        (xp.nn.gelu, [0, 1e-3]),
        (xp.special.i1, [0]),
        (xp.linalg.pinv, np.eye(3, 2)),
        (lambda a: xp.linalg.lstsq(a, cpu([1, 2, 3]))[0], np.eye(3)),
        (lambda v: xp.linalg.pinv(v[:, None] * v[:2]), [1, 2, 3]),
    ],
)
def test_smooth_points_that_a_plain_formula_misses(f, x):
    check_gradients(f, np.asarray(x, float), device="cpu", tolerance=1e-5)


def test_singular_matrices():
    assert np.allclose(slope(xp.linalg.det, [[1, 2], [2, 4]]), [[4, -2], [-2, 1]])
    assert np.isnan(slope(lambda a: xp.linalg.slogdet(a)[1], [[1, 2], [2, 4]])).all()


def test_repeated_eigenvalues():
    a = np.diag([1.0, 1.0, 3.0])
    assert np.allclose(slope(lambda a: xp.linalg.eigvalsh(a) ** 2, a), 2 * a)
    check_gradients(lambda a: xp.linalg.eigh(a)[1][:, 2] ** 2 + a[0], a, device="cpu", order=1)

    def root(a):
        w, v = xp.linalg.eigh(a)
        return (v * xp.sqrt(w)) @ v.T

    assert np.isnan(slope(root, a)).any()


# Refusals


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: xp.grad(xp.sum)(xp.astype(x, xp.int32)), TypeError, "grad: .*int32.*astype"),
        (lambda x: xp.grad(xp.sum)(np.ones(2)), TypeError, "grad: .*ndarray.*asarray"),
        (lambda x: xp.grad(xp.sin)(x), TypeError, r"grad: .*shape \(2,\).*jacobian"),
        (lambda x: xp.grad(lambda x: xp.sum(x) * 1j)(x), TypeError, "complex128.*real"),
        (lambda x: xp.grad(xp.argmax)(x), TypeError, "real floating scalar"),
        (lambda x: xp.grad(lambda x: 1.0)(x), TypeError, "return the array"),
        (lambda x: xp.grad(lambda x: (x[0], x))(x), TypeError, "has_aux"),
        (lambda x: xp.grad(xp.sum, has_aux=True)(x), TypeError, "a pair"),
        (lambda x: xp.grad(xp.sum, 1)(x), TypeError, "1 positional"),
        (lambda x: xp.grad(xp.sum, (0, -1))(x), ValueError, "twice"),
        (lambda x: xp.grad(xp.sum, "x"), TypeError, "argnums"),
        (lambda x: xp.hessian(x), TypeError, "hessian: needs a function"),
        (lambda x: xp.jacobian(xp.fft.fft)(x), TypeError, "jacobian: .*complex128"),
        (lambda x: xp.vjp(xp.sin, x)[1](x[:1]), ValueError, r"vjp: .*shape \(2,\)"),
        (lambda x: xp.vjp(xp.sin, x)[1](x * 1j), TypeError, "must be real"),
        (lambda x: xp.vjp(lambda x: (x, x), x)[1](x), TypeError, "length 2"),
        (lambda x: slope(lambda a: xp.special.gammainc(a, x), 1), NotImplementedError, "gammainc"),
        (lambda x: slope(lambda x: x.view(xp.float32), x), TypeError, "view: .*astype"),
        (lambda x: slope(lambda x: x.view(xp.int64).fill(0), x), TypeError, "view: .*astype"),
        (lambda x: slope(lambda x: xp.linspace(0, x[1], 3), x), TypeError, "linspace: a gradient"),
        (lambda x: slope(lambda x: xp.nn.leaky_relu(x, x[0]), x), TypeError, "Python number"),
    ],
)
def test_bad_calls_name_the_fix(call, error, message):
    x = cpu([1, 2])
    with pytest.raises(error, match=message):
        call(x)
    assert not stack.active


def test_arbitrary_vectors_have_no_gradient(rng):
    a = rng.random((4, 2))
    with pytest.raises(ValueError, match="svd: .*extra vectors"):
        slope(lambda a: xp.linalg.svd(a).U[:, 3], a)
    with pytest.raises(ValueError, match="eigh: .*phase"):
        slope(lambda a: xp.imag(xp.linalg.eigh(a[:2] + 1j * a[2:])[1]), a)


@pytest.mark.parametrize(
    "leave",
    [
        lambda x: x.to_device("gpu" if str(x.device) == "cpu" else "cpu"),
        lambda x: x.to_device_async("gpu" if str(x.device) == "cpu" else "cpu"),
        lambda x: np.from_dlpack(x, device="cpu"),
        lambda x: x.copy().tolist(),
        lambda x: x[::2].tobytes(),
        lambda x: onp.fromiter(x, float),
        np.asarray,
        pickle.dumps,
    ],
)
def test_a_traced_array_cannot_leave(leave, device):
    with xp.allow_implicit_transfers(), pytest.raises(TypeError, match="stop_gradient"):
        xp.grad(leave)(xp.ones(3, device=device))


# custom_vjp


def test_a_kernel_needs_a_rule(gpu):
    kernel = xp.elementwise_kernel("fn cube(x: f32) -> f32 { return x * x * x; }")
    x = xp.asarray(2.0, dtype=xp.float32, device=gpu)
    with pytest.raises(NotImplementedError, match="cube .*custom_vjp"):
        xp.grad(kernel)(x)
    cube = xp.custom_vjp(kernel)
    cube.defvjp(lambda x: (cube(x), x), lambda x, g: (3 * x * x * g,))
    assert [float(f(x)) for f in (cube, xp.grad(cube), xp.grad(xp.grad(cube)))] == [8, 12, 12]


def test_a_custom_rule_may_use_the_host_and_fixed_arguments():
    def scaled(function, tree, factor=2.0):
        return {"y": cpu(function(np.asarray(tree[0])) * factor), "unused": tree[1]}

    def backward(function, x, g):
        assert not g["unused"].any()
        return [g["y"] * 2 * xp.cos(x), None], None

    f = xp.custom_vjp(scaled, nondiff_argnums=(0,))
    f.defvjp(lambda *args: (f(*args), args[1][0]), backward)

    def loss(x):
        y = f(np.sin, tree=[x, x])["y"]
        x[...] = 5
        return y

    assert slope(loss, [0, math.pi]) == [2, -2]


def test_a_custom_rule_is_checked():
    def with_rule(fwd, bwd):
        f = xp.custom_vjp(xp.sin)
        f.defvjp(fwd, bwd)
        return f

    for f, error, message in [
        (xp.custom_vjp(xp.sin), TypeError, "defvjp"),
        (with_rule(xp.sin, xp.add), TypeError, "pair"),
        (with_rule(lambda x: (x, x), lambda x, g: g), TypeError, "length 1"),
        (with_rule(lambda x: (x, x), lambda x, g: (g[0],)), ValueError, "shape"),
        (lambda y: with_rule(lambda x: (x * y, x), xp.add)(y), TypeError, "ordinary argument"),
        (lambda y: with_rule(lambda x: (y, x), xp.add)(y), TypeError, "ordinary argument"),
    ]:
        with pytest.raises(error, match=message):
            slope(f, [1, 2])


# Memory and threads


def alive(references):
    return sum(reference() is not None for reference in references)


@pytest.mark.parametrize(
    ("step", "kept"),
    [
        (lambda x: 2 * x + 1, 1),
        (xp.sin, 10),
        (lambda x: xp.exp(-x), 10),
        (xp.checkpoint(lambda x: xp.sin(xp.sin(x))), 10),
    ],
)
def test_only_needed_values_are_kept_and_the_pass_frees_them(step, kept):
    storages, counts = [], []
    probe = xp.custom_vjp(lambda x: x)
    probe.defvjp(lambda x: (x, None), lambda _, g: counts.append(alive(storages)) or (g,))

    def f(x):
        x = probe(x)
        for _ in range(10):
            x = step(x)
            storages.append(weakref.ref(x._tensor.storage))
        counts.append(alive(storages))
        return x

    gc.disable()
    try:
        slope(f, [1, 2])
    finally:
        gc.enable()
    assert counts == [kept, 0]


def test_a_checkpoint_keeps_nothing_inside_and_repeats_its_draws():
    storages, calls = [], []

    def noisy(x, generator):
        calls.append(1)
        for _ in range(5):
            x = xp.sin(x * generator.random(2))
            storages.append(weakref.ref(x._tensor.storage))
        return x + 1

    def f(x):
        y = xp.checkpoint(noisy)(x, xp.random.default_rng(0, device="cpu"))
        assert not alive(storages)
        return y

    found = slope(f, [1, 2])
    assert len(calls) == 1
    assert found == slope(lambda x: noisy(x, xp.random.default_rng(0, device="cpu")), [1, 2])


def test_threads_record_apart(device):
    meeting = threading.Barrier(3, timeout=60)
    x = xp.ones(3, device=device)

    def f(x, k):
        for _ in range(3):
            meeting.wait()
            x = x * k
        return xp.sum(x)

    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        results = [pool.submit(g, x, k) for g, k in [(xp.grad(f), 2), (xp.grad(f), 3), (f, 4)]]
    assert [host(result.result()).tolist() for result in results] == [[8] * 3, [27] * 3, 192]
    assert not stack.active


def test_another_thread_cannot_use_a_traced_array():
    pool = concurrent.futures.ThreadPoolExecutor(1)
    with pool, pytest.raises(RuntimeError, match="another thread"):
        slope(lambda x: pool.submit(xp.sin, x).result(), [1])


def into_a_host_element(x):
    np.zeros(1)[0] = x


@pytest.mark.parametrize(
    "read",
    [float, complex, math.exp, np.float64, np.float32, np.complex128, into_a_host_element]
    + [lambda x: round(x, 12)]
    + [lambda x: x.item(), lambda x: x[None].item(0), lambda x: xp.var(x, correction=x)],
)
def test_a_traced_number_is_refused(read, device):
    x = xp.asarray(0.5, device=device)
    with pytest.raises(TypeError, match="stop_gradient"):
        xp.grad(lambda x: (read(x), x)[1])(x)
    with pytest.raises(TypeError, match="stop_gradient"):
        xp.grad(lambda x: xp.grad(lambda y: (read(x), y)[1])(x))(x)


def test_reads_that_lose_no_gradient_are_allowed():
    def f(x):
        steps = int(x) + round(x) + math.floor(x) + math.ceil(x) + bool(x) + (x > 2).item()
        return x * (steps + float(xp.floor(x)) + float(xp.stop_gradient(x)))

    assert float(xp.grad(f)(cpu(2.25))) == 15.25


def by_slices(history, i):
    history[i] = xp.sin(history[i - 1]) * history[i - 1]


def by_index_arrays(history, i):
    at = xp.asarray([i], device=history.device)
    history[at] = xp.sin(history[at - 1]) * xp.take(history, at - 1, axis=0)


def by_columns_and_totals(history, i):
    history[:, i] *= xp.cos(history[::-1, i - 1] * xp.mean(history))


def by_sweeps(history, i):
    for _ in range(8):
        history[1:] = xp.sin(history[:-1])


@pytest.mark.parametrize(
    ("step", "count", "share"),
    [(by_slices, 40, 2), (by_index_arrays, 40, 2), (by_columns_and_totals, 40, 2)]
    + [(by_sweeps, 5, 0.5)],
)
def test_a_checkpoint_keeps_only_the_parts_that_it_reads(step, count, share):
    def gradient_and_peak(step):
        def f(history):
            for i in range(1, count):
                step(history, i)
            return xp.sum(history * history)

        tracemalloc.start()
        try:
            gradient = xp.grad(f)(start)
            return host(gradient), tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    start = cpu(np.random.default_rng(0).uniform(1, 2, (300, 300)))
    (plain, plain_peak), (found, peak) = map(gradient_and_peak, (step, xp.checkpoint(step)))
    np.testing.assert_allclose(found, plain, rtol=1e-12)
    assert peak < share * plain_peak

"""Compares any call under `vmap` with a Python loop, and under `jvp` with `vjp`."""

import re

import numpy as np
import pytest
from differences import check_forward, like
from support import host

import array_api_gpu as xp

ERRORS = ValueError, TypeError, IndexError, ArithmeticError


def variant(x, number):
    """The values of another member. They stay in the range of the first one's."""
    values = np.roll(x, number) if x.ndim else x
    return np.asarray(values * (1 - number / 32) if x.dtype.kind in "fc" else values, x.dtype)


def placed(x, strided=False):
    """A new array, which if `strided` runs backwards through every other element."""
    if not x.ndim:  # an element, as a loop over a vector gives
        return xp.asarray(x[None], copy=True)[0]
    if not strided:
        return xp.asarray(x, copy=True)
    return xp.asarray(np.repeat(x[..., ::-1], 2, -1), copy=True)[..., ::-2]


def is_array(x):
    return type(x) is xp.Array


def outcome(f, args):
    """The arrays among the results and the arguments afterwards, and the text of all else."""
    items = xp.tree.leaves((f(*args), args))
    others = [re.sub("0x[0-9a-f]+", "", repr(x)) for x in items if not is_array(x)]
    return list(filter(is_array, items)), others


def assert_agrees(found, wanted):
    assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype)
    if found.dtype.kind in "fc":
        tolerance = np.finfo(found.dtype).eps ** 0.7
        np.testing.assert_allclose(found, wanted, tolerance, tolerance)
    else:
        np.testing.assert_array_equal(found, wanted)


def compare_with_loop(f, inputs, chosen, size=2, strided=False, wrap=lambda f: f):
    """Batch the `chosen` of these NumPy arrays. It is False if a member raises, as `vmap` must."""
    members = [
        [variant(x, number) if n in chosen else x for n, x in enumerate(inputs)]
        for number in range(max(size, 1))
    ]
    stacks = [
        placed(np.stack(xs)[:size] if n in chosen else xs[0], strided)
        for n, xs in enumerate(zip(*members))
    ]
    others = []

    def one(*args):
        # The function may write to an argument, which the members therefore must not share.
        own = [x if n in chosen else x.copy() for n, x in enumerate(args)]
        arrays, others[:] = outcome(f, own)
        return arrays

    batched = wrap(xp.vmap(one, [0 if n in chosen else None for n in range(len(inputs))]))
    try:
        loop = [outcome(f, [placed(x, strided) for x in args]) for args in members]
    except ERRORS:
        if size:
            with pytest.raises(ERRORS):
                list(map(host, batched(*stacks)))
        return False
    found = list(map(host, batched(*stacks)))
    for number, (arrays, texts) in enumerate(loop):
        assert others == texts
        for stack, x in zip(found, arrays, strict=True):
            assert (stack.shape, stack.dtype) == ((size, *x.shape), x.dtype)
            if size:
                assert_agrees(stack[number], host(x))
    return True


def choices(count):
    """All the arguments, and each alone."""
    return list(dict.fromkeys([tuple(range(count)), *[(n,) for n in range(count)]]))


def compare_with_vjp(f, inputs, strided=False):
    """By all the floating inputs. If one direction has no derivative, neither has the other."""
    places = [n for n, x in enumerate(inputs) if x.dtype.kind in "fc"]

    def smooth(*given):
        own = dict(zip(places, given))
        args = [own[n].copy() if n in own else placed(x) for n, x in enumerate(inputs)]
        args = [xp.flip(xp.flip(x).copy()) if strided else x for x in args]
        results = [x for x in outcome(f, args)[0] if x.dtype.kind in "fc"]
        return [xp.where(xp.isfinite(x), x, 0) for x in results]

    if not places:
        return
    given = [placed(inputs[n]) for n in places]
    try:
        values, pullback = xp.vjp(smooth, *given)
        gradients = pullback([like(np.random.default_rng(0), x) for x in values])
    except (NotImplementedError, *ERRORS) as error:
        if "phase" not in str(error):  # only a cotangent shows that a result depends on one
            with pytest.raises(type(error)):
                xp.jvp(smooth, given, given)
        return
    if all(np.isfinite(host(x)).all() for x in gradients):
        check_forward(smooth, given, max(np.finfo(x.dtype).eps for x in values) ** 0.4)

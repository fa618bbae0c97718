"""What was stored with a release still loads, and calls that were written for it still bind."""

import functools
import inspect
import json
import pickle
import pickletools
from pathlib import Path

import numpy as np
import pytest
from support import assert_same

import array_api_gpu as xp
import array_api_gpu.numpy as gnp

FOLDER = Path(__file__).with_name("released")
POSITIONAL_ONLY, EITHER, KEYWORD_ONLY = 0, 1, 3


@pytest.fixture(scope="module")
def stored():
    return pickle.loads((FOLDER / "format-1.pickle").read_bytes())


def test_format_1_opens_whole(stored):
    for x in stored["arrays"]:
        assert_same(x, (np.arange(24).reshape(4, 6) % 7).astype(x.dtype)[::-1, ::2])
    assert len({x.dtype for x in stored["arrays"]}) == 14
    assert (
        pickle.loads(pickle.dumps(stored["generator"])).random(4).tolist() == stored["next draws"]
    )
    assert type(stored["results"][0]) is xp.linalg.SVDResult and stored["results"][
        0
    ].S.tolist() == [3, 2]
    assert type(stored["results"][-1]) is xp.UniqueInverseResult
    assert stored["functions"][:4] == [xp.sum, xp.where, xp.repeat, xp.argmax]
    assert stored["finfo"] == xp.finfo(xp.float32) and stored["device"] is xp.ones(1).device


def test_a_random_state_keeps_the_released_draws():
    seed = int(np.random.RandomState(3).randint(2**64, dtype=np.uint64))
    wanted = xp.random.default_rng(seed).random(4).tolist()
    assert gnp.random.RandomState(3).rand(4).tolist() == wanted


def test_new_pickles_name_public_modules(stored):
    words = [word for _, word, _ in pickletools.genops(pickle.dumps(stored)) if type(word) is str]
    assert not [word for word in words if word.startswith("array_api_gpu._")]


def test_released_calls_still_bind():
    for name, parameters in json.loads((FOLDER / "surface-1.json").read_text()).items():
        value = functools.reduce(getattr, name.split("."), xp)
        if parameters:
            ordered = [None for _, kind, _ in parameters if kind in (POSITIONAL_ONLY, EITHER)]
            named = {word: None for word, kind, _ in parameters if kind == KEYWORD_ONLY}
            inspect.signature(value).bind(*ordered, **named)
            ordered = [None for _, kind, _ in parameters if kind == POSITIONAL_ONLY]
            named |= {word: None for word, kind, _ in parameters if kind == EITHER}
            inspect.signature(value).bind(*ordered, **named)

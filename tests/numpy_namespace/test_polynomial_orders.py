"""A huge order costs a polynomial no more than a small one."""

import pytest

import array_api_gpu.numpy as gnp


def test_huge_orders():
    p = gnp.ones(4, device="cpu")
    assert gnp.polyder(p, 10**10).shape == (0,)
    with pytest.raises(ValueError, match="limit"):
        gnp.polyint(p, 10**10)

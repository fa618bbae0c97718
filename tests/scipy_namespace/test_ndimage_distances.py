"""The distance transforms against SciPy's."""

import numpy as np
import pytest
import scipy.ndimage
from support import assert_close, assert_same, host

import array_api_gpu as xp
from array_api_gpu.scipy import ndimage

SHAPES = [(1,), (2,), (97,), (1, 9), (9, 1), (33, 70), (64, 32), (7, 12, 19), (3, 4, 1, 5)]


def masks(rng, shapes=SHAPES):
    for shape in shapes:
        for share in (0, 0.003, 0.05, 0.5, 1):
            yield rng.random(shape) >= share


@pytest.mark.portable
def test_distances_and_indices_are_scipys(device, rng):
    for mask in masks(rng):
        found = ndimage.distance_transform_edt(xp.asarray(mask, device=device), None, True, True)
        for ours, theirs in zip(
            found, scipy.ndimage.distance_transform_edt(mask, None, True, True)
        ):
            assert_same(ours, theirs)


@pytest.mark.portable
@pytest.mark.numeric
def test_sampling(device, rng):
    for mask in masks(rng, [(33, 70)]):
        for sampling in 0.3, (2, 1), (1e-3, 7.1):
            found = ndimage.distance_transform_edt(xp.asarray(mask, device=device), sampling)
            assert_close(found, scipy.ndimage.distance_transform_edt(mask, sampling), 1e-14, 0)


def test_a_line_whose_squares_pass_32_bits(device):
    mask = np.ones((2, 140_001), bool)
    mask[0, 5] = mask[1, 139_000] = False
    found = ndimage.distance_transform_edt(xp.asarray(mask, device=device))
    assert_same(found, scipy.ndimage.distance_transform_edt(mask))
    found = ndimage.distance_transform_edt(xp.asarray(mask, device=device).T)
    assert_same(found, scipy.ndimage.distance_transform_edt(mask.T))


@pytest.mark.portable
def test_many_short_lines(device, rng):
    # The slabs are empty, sparse, dense and full, so the stacks reach every depth.
    shares = np.resize([0, 0, 1e-4, 0.003, 0.05, 0.5, 1], 33)[:, None, None]
    mask = rng.random((17, 33, 31, 32)) >= shares
    found = ndimage.distance_transform_edt(xp.asarray(mask, device=device), None, True, True)
    for ours, theirs in zip(found, scipy.ndimage.distance_transform_edt(mask, None, True, True)):
        assert_same(ours, theirs)


@pytest.mark.parametrize("metric", ["taxicab", "chessboard"])
def test_chamfer_distances_of_many_short_lines(device, rng, metric):
    mask = rng.random((16_411, 13)) >= 0.01
    found = ndimage.distance_transform_cdt(xp.asarray(mask, device=device), metric)
    assert_same(found, scipy.ndimage.distance_transform_cdt(mask, metric))


def test_a_disc_in_which_every_zero_is_on_the_envelope(device):
    mask = np.hypot(*np.ogrid[-90:91, -130:131]) < 89
    found = ndimage.distance_transform_edt(xp.asarray(mask, device=device))
    assert_same(found, scipy.ndimage.distance_transform_edt(mask))


@pytest.mark.parametrize("metric", ["taxicab", "chessboard"])
def test_chamfer_distances(device, rng, metric):
    for mask in masks(rng, [(33, 70), (9, 1)]):
        x = xp.asarray(mask, device=device)
        distances, indices = ndimage.distance_transform_cdt(x, metric, return_indices=True)
        assert_same(distances, scipy.ndimage.distance_transform_cdt(mask, metric))
        assert mask.all() or not mask[tuple(host(indices))].any()


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "CHESSBOARD"])
def test_brute_force(rng, metric):
    for mask in masks(rng, [(9, 14), (4, 5, 6)]):
        found = ndimage.distance_transform_bf(xp.asarray(mask, device="cpu"), metric, 1.5)
        assert_close(found, scipy.ndimage.distance_transform_bf(mask, metric, 1.5), 1e-14, 0)


def test_other_input(device):
    values = np.array([[np.nan, 0, 2, 3], [1, -1, 1, -0.0], [1, 1, 1, 1]], np.float32)
    x = xp.asarray(values, device=device)
    for key in np.s_[::-1, ::2], np.s_[:0], np.s_[0, 1]:
        found = ndimage.distance_transform_edt(x[key])
        assert_same(found, scipy.ndimage.distance_transform_edt(values[key]))
    with xp.default_dtype(xp.float32):
        assert ndimage.distance_transform_edt(x).dtype == xp.float32


def test_outputs_batches_and_jit(device, rng):
    stack = rng.random((3, 8, 11)) > np.array([0.1, 0, 0.5])[:, None, None]
    expected = [scipy.ndimage.distance_transform_edt(mask, None, True, True) for mask in stack]
    x = xp.asarray(stack, device=device)
    found = xp.jit(xp.vmap(lambda a: ndimage.distance_transform_edt(a, None, True, True)))(x)
    for ours, theirs in zip(found, zip(*expected)):
        assert_same(ours, np.stack(theirs))
    distances = xp.zeros((8, 11), device=device)
    indices = xp.zeros((2, 8, 11), dtype=xp.int32, device=device)
    assert ndimage.distance_transform_edt(x[0], None, True, True, distances, indices) is None
    assert_same(distances, expected[0][0])
    assert_same(indices, expected[0][1])


def test_bad_arguments():
    x = xp.ones((3, 4), device="cpu")
    for error, text, options in [
        (RuntimeError, "at least one", {"return_distances": False}),
        (RuntimeError, "return_indices must be True", {"indices": x}),
        (RuntimeError, "float64 of shape", {"distances": x.T}),
        (RuntimeError, "int32", {"return_indices": True, "indices": x}),
        (TypeError, "must be an array", {"distances": float}),
        (RuntimeError, "sampling needs", {"sampling": [1, 2, 3]}),
        (ValueError, "finite", {"sampling": np.nan}),
    ]:
        with pytest.raises(error, match=f"distance_transform_edt: .*{text}"):
            ndimage.distance_transform_edt(x, **options)
    with pytest.raises(ValueError, match="limit"):
        ndimage.distance_transform_edt(xp.broadcast_to(x[0, 0], (1 << 16, 1 << 15)))
    with pytest.raises(NotImplementedError, match="metric"):
        ndimage.distance_transform_cdt(x, np.eye(3))

"""What holds across the namespace: its names, its operands, and what moves between devices."""

import contextlib
import importlib
import inspect
import re
import types
from pathlib import Path

import function_cases
import numpy
import pytest

import array_api_gpu as xp
import array_api_gpu.numpy as np
from array_api_gpu.numpy._absent import ABSENT

THEIRS = [name for name in numpy.__all__ if not name.startswith("_")]
FUNCTIONS = [
    (module, name)
    for module, theirs in ((np, numpy), (np.linalg, numpy.linalg), (np.fft, numpy.fft))
    for name in theirs.__all__
    if inspect.isfunction(ours := getattr(module, name, None)) and ours is not getattr(theirs, name)
]


@contextlib.contextmanager
def counting(device):
    """How much the device's counters grow in a block."""
    before, grown = device.domain.stats(), types.SimpleNamespace()
    yield grown
    for name in ("uploaded_bytes", "downloaded_bytes", "host_syncs"):
        setattr(grown, name, getattr(device.domain.stats(), name) - getattr(before, name))


def test_the_table_lists_what_is_there():
    page = (Path(__file__).parents[2] / "docs/numpy-names.md").read_text("utf-8")
    _, absent, present, _ = page.split("\n## ")
    present = re.findall(r"`(\w+)`", present)
    assert len(present) >= 410 and all(hasattr(np, name) for name in present)
    assert {name for name in THEIRS if hasattr(np, name)} <= {*present, "in1d", "trapz"}
    assert all(reason in absent for reason in ABSENT.values())


def test_an_absent_name_gives_its_reason():
    for name, reason in ABSENT.items():
        with pytest.raises(AttributeError, match=re.escape(reason)):
            getattr(np, name)


def test_every_function_has_a_docstring_and_a_test():
    tests = Path(function_cases.__file__).read_text("utf-8") + Path(__file__).read_text("utf-8")
    for module, name in FUNCTIONS:
        assert getattr(module, name).__doc__, name
        assert re.search(rf"np{module.__name__.removeprefix(np.__name__)}\.{name}\b", tests), name


def test_positional_parameters_are_numpys():
    def positional(function):
        parameters = inspect.signature(function).parameters.values()
        names = [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]
        return [name for name in names if name != "descending"]  # which older NumPys lack

    for module, name in FUNCTIONS:
        theirs = getattr(importlib.import_module(module.__name__.partition(".")[2]), name)
        if inspect.isfunction(getattr(theirs, "__wrapped__", None)):  # written in Python
            wanted = [p for p in positional(theirs) if p not in ("newshape", "fix_imports")]
            assert positional(getattr(module, name)) == wanted, name


@pytest.mark.parametrize(
    "call",
    [
        "sum(3)",
        "round(2.567, 1)",
        "clip(5, 0, 2)",
        "isclose(1, 1.0)",
        "where(True, 1, 2)",
        "real(1j)",
        "angle(1j)",
        "sinc(0.5)",
        "max(2)",
        "dot(2, 3)",
        "nan_to_num(1e999)",
        "emath.sqrt(-4)",
    ],
)
def test_scalars_alone_give_numpys_scalar(call):
    got = eval(f"np.{call}")
    assert numpy.isscalar(got) and got == eval(f"numpy.{call}")


def test_a_list_is_uploaded_beside_the_array(gpu):
    x = np.zeros(3, device=gpu)
    with xp.default_device("cpu"), counting(gpu) as seen:
        assert np.append(x, [1.0, 2.0]).device == np.where([True] * 3, x, 0).device == gpu
    assert (seen.uploaded_bytes, seen.downloaded_bytes) == (19, 0)


def test_a_numpy_array_is_refused_for_a_gpu(gpu):
    x, theirs = np.zeros(3, device=gpu), numpy.zeros(3)
    for function in (np.append, np.dot, np.isin, np.clip, np.cov, np.polyval):
        with pytest.raises(TypeError, match=f"{function.__name__}.*asarray"):
            function(x, theirs)


@pytest.mark.parametrize("data", [["a"], [None], numpy.zeros(1, "M8[s]"), numpy.zeros(1, "i4,i4")])
def test_what_is_not_numbers_is_refused(data):
    with pytest.raises(TypeError, match="supported"):
        np.array(data, device="cpu")


@pytest.mark.parametrize(
    "call",
    [
        "pad(m, (9, 2), 'reflect')",
        "percentile(m, [10, 50, 100], 1)",
        "nanmedian(m, 0)",
        "nanvar(m, 0, ddof=1)",
        "nanmax(m, 0)",
        "histogram(v, 3, (-1, 2), weights=v)",
        "digitize(m, [-1, 0, 2])",
        "interp(v, v, v)",
        "gradient(m)",
        "take(m, np.argsort(v), mode='wrap')",
        "lexsort((v, v))",
        "place(v, v > 0, [1, 2, 3])",
        "insert(m, [3, 0, 3], [7, 8, 9], 1)",
        "delete(v, np.s_[::-2])",
        "triu_indices(4, 1)",
        "cov(m)",
    ],
)
def test_a_result_of_known_shape_needs_no_wait(call, gpu):
    with xp.default_device(gpu):
        arrays = {"np": np, "v": np.array(numpy.arange(7.0)), "m": np.array(numpy.ones((3, 4)))}
        with counting(gpu) as seen:
            eval(f"np.{call}", arrays)
    assert (seen.host_syncs, seen.downloaded_bytes) == (0, 0)


def test_files_take_one_transfer_for_each_array(gpu, tmp_path):
    x = np.array([[1.0, 2.0], [3.0, 4.0]], device=gpu)
    with xp.default_device(gpu), counting(gpu) as seen:
        np.save(tmp_path / "a.npy", x)
        np.savetxt(tmp_path / "a.txt", x, delimiter=",")
        np.savez(tmp_path / "a.npz", x, unread=x)
        np.savez_compressed(tmp_path / "b.npz", x=x)
        loaded = [np.load(tmp_path / "a.npy"), np.loadtxt(tmp_path / "a.txt", delimiter=",")]
        with np.load(tmp_path / "a.npz") as first, np.load(tmp_path / "b.npz") as second:
            assert sorted(first) == ["arr_0", "unread"] and "x" in second
            loaded += [first["arr_0"], second["x"]]
    assert (seen.downloaded_bytes, seen.uploaded_bytes) == (5 * x.nbytes, 4 * x.nbytes)
    assert all(y.device == gpu and y.tolist() == x.tolist() for y in loaded)
    np.asnumpy(x).tofile(tmp_path / "raw")
    np.testing.assert_array_equal(np.fromfile(tmp_path / "raw", device=gpu), [1, 2, 3, 4])


@pytest.mark.parametrize("mode", ["r+", "readwrite", "w+"])
def test_a_file_is_not_mapped_for_writing_on_a_gpu(gpu, tmp_path, mode):
    numpy.save(path := tmp_path / "a.npy", numpy.ones(3))
    with pytest.raises(ValueError, match="could not reach"):
        np.load(path, mode, device=gpu)
    assert np.load(path, mmap_mode="r", device=gpu).tolist() == [1, 1, 1]


def test_writes_reach_a_file_that_is_mapped_on_the_cpu(tmp_path):
    numpy.save(path := tmp_path / "a.npy", numpy.zeros((2, 2), order="F"))
    np.load(path, mmap_mode="r+", device="cpu")[0] = 7
    assert numpy.load(path).tolist() == [[7, 7], [0, 0]]
    numpy.save(path := tmp_path / "b.npy", numpy.zeros(2, numpy.dtype(float).newbyteorder()))
    with pytest.raises(ValueError, match="swapped"):
        np.load(path, mmap_mode="r+", device="cpu")


@pytest.mark.parametrize("rows", [1, 2])
@pytest.mark.parametrize(
    ("reader", "dtype"),
    [("loadtxt", "i8,f4"), ("loadtxt", float), ("genfromtxt", None), ("genfromtxt", "u8,f2")],
)
def test_unpacked_columns_keep_their_dtypes(device, reader, dtype, rows):
    text = ["1700000000123456789,1.5"] * rows
    options = {"delimiter": ",", "dtype": dtype, "unpack": True}
    ours = getattr(np, reader)(text, device=device, **options)
    for got, wanted in zip(ours, getattr(numpy, reader)(text, **options), strict=True):
        numpy.testing.assert_array_equal(got.get(), wanted, strict=True)


def test_an_absurd_count_of_sections_is_refused_at_once():
    for split in (np.split, np.array_split, np.hsplit):
        with pytest.raises(ValueError, match="sections"):
            split(np.zeros(0, device="cpu"), 10**9)


def test_quantiles_of_nothing_are_nan_in_the_usual_shape():
    empty = np.zeros((0, 4), device="cpu")
    for function in (np.quantile, np.nanquantile, np.percentile, np.nanpercentile):
        np.testing.assert_array_equal(function(empty, [0.1, 1], 0), numpy.full((2, 4), np.nan))
        assert function(empty, [0.1, 1], 1).shape == (2, 0)
    for function in (np.median, np.nanmedian):
        np.testing.assert_array_equal(function(empty, 0), [np.nan] * 4)


def test_order_is_kept_in_memory():
    with xp.default_device("cpu"):
        x = np.zeros((2, 3), order="F")
        for y in (x, np.ones_like(x), np.copy(x), np.pad(x, 1), np.full((2, 3), 1, order="F")):
            assert np.isfortran(y)
        assert np.pad(x.T, 1, "edge").flags.c_contiguous
        assert np.asarray(x) is x and not np.isfortran(np.ascontiguousarray(x))


@pytest.mark.parametrize(
    ("call", "error"),
    [
        ("errstate(all='raise')", NotImplementedError),
        ("seterr(over='call')", NotImplementedError),
        ("vectorize(len, signature='(n)->()')", NotImplementedError),
        ("linalg.qr([[1]], 'raw')", NotImplementedError),
        ("linalg.inv([1, 2])", np.linalg.LinAlgError),
        ("sort([1], order='a')", ValueError),
        ("partition([1], 1)", ValueError),
        ("pad([1], 1, 'edge', end_values=1)", ValueError),
        ("pad([1], -1)", ValueError),
        ("quantile([1], 2)", ValueError),
        ("histogram([1, 1e999])", ValueError),
        ("digitize([1], [0, 2, 1])", ValueError),
        ("max([1], where=[True])", ValueError),
        ("sum([[1]], 0, out=np.zeros(2))", ValueError),
        ("delete([1], [1])", IndexError),
        ("insert(1, 0, 1, axis=0)", np.exceptions.AxisError),
        ("split([1, 2, 3], 2)", ValueError),
        ("choose([2], [1, 2])", ValueError),
        ("unravel_index([8], (2, 4))", ValueError),
        ("average([1, 2], weights=[1, -1])", ZeroDivisionError),
        ("put([1], 0, 1)", TypeError),
        ("lib.stride_tricks.as_strided([1, 2], (3,), (8,))", ValueError),
    ],
)
def test_a_refusal_names_the_function(call, error):
    with xp.default_device("cpu"), pytest.raises(error, match=re.search(r"(\w+)\(", call)[1]):
        eval(f"np.{call}")


def test_errstate_and_seterr_reach_numpys_scalars():
    with np.errstate(divide="ignore"):
        np.seterr(over="ignore")
        assert np.geterr()["divide"] == np.geterr()["over"] == "ignore"


def test_windows_that_overlap_can_be_read_but_not_written(device):
    data = numpy.arange(7.0)
    x, theirs = np.array(data, device=device), numpy.lib.stride_tricks.sliding_window_view(data, 3)
    windows = np.lib.stride_tricks.sliding_window_view(x, 3)
    for use in (lambda w: w.copy("K"), lambda w: w.T * 2, lambda w: w @ w.T, lambda w: w.ravel()):
        np.testing.assert_array_equal(use(windows), use(theirs))
    for view in (windows, windows[::2], windows.T[::-1]):
        assert not view.flags.writeable
        with pytest.raises(ValueError, match="read-only"):
            view += 1
    windows[::3].fill(0)
    assert x.tolist() == [0] * 6 + [6]


def test_assigning_a_shape_reshapes_that_view_alone(device):
    x = np.zeros((2, 3), device=device)
    view = x[...]
    view.shape = -1
    view[4] = 1
    assert (view.shape, x.tolist()) == ((6,), [[0, 0, 0], [0, 1, 0]])
    with pytest.raises(AttributeError, match="reshape"):
        x.T.shape = 6


def test_what_newer_numpys_have_dropped(device):
    m = np.array([[1, 2, 3], [4, 5, 7]], device=device)
    assert np.row_stack([m, m[0]]).tolist() == [[1, 2, 3], [4, 5, 7], [1, 2, 3]]
    assert np.cross(m[:, :2], m[:, 1:]).tolist() == [-1, 3]
    assert np.cross(m[:, :2], m[::-1], axisc=0).tolist() == [[14, 15], [-7, -12], [-3, 3]]


def test_descending_orders_leave_nan_last(device):
    x = np.array([1, np.nan, 3, 2, 3], device=device)
    for order in (np.argsort(x, descending=True), x.argsort(None, descending=True)):
        assert order.tolist() == [2, 4, 3, 0, 1]
    assert np.argpartition(x, 2, descending=True)[2] == 3
    assert np.partition(x, 3, descending=True)[3] == 1
    ordered = np.sort(x, descending=True)
    x.sort(descending=True)
    assert x[:4].tolist() == ordered[:4].tolist() == [3, 3, 2, 1]


def test_older_names_and_a_star_import():
    names = {}
    exec("from array_api_gpu.numpy import *", names)
    assert names["random"] is np.random and np.__version__ == xp.__version__
    with xp.default_device("cpu"):
        assert np.trapz([1, 3]) == 2 and np.in1d([[1, 2]], [2]).tolist() == [False, True]


@pytest.mark.parametrize(
    "formula",
    [
        "np.pad(x, 2, 'reflect') ** 2",
        "np.pad(x, 1) ** 2",
        "np.interp(x, [0, 2, 9], [0, 4, 1])",
        "np.percentile(x, [30, 80])",
        "np.nanstd(x)",
        "np.gradient(x * x)",
        "np.cov(x, x[::-1])",
        "np.polyval(x, x)",
    ],
)
def test_gradients_pass_through(formula):
    def total(x, np=np):
        return eval(formula).sum()

    point = numpy.array([1.0, 0.5, 3.0, 2.5])
    steps = 1e-6 * numpy.eye(4)
    wanted = [(total(point + h, numpy) - total(point - h, numpy)) / 2e-6 for h in steps]
    np.testing.assert_allclose(xp.grad(total)(np.array(point, device="cpu")), wanted, 1e-6, 1e-8)

"""Fixtures. GPU tests fail without an adapter; they never skip."""

import functools
import gc
import os
import sys

os.environ.setdefault("ARRAY_API_GPU_POISON", "1")
os.environ.setdefault("ARRAY_API_GPU_DEVICE", "gpu")
os.environ.setdefault("SCIPY_ARRAY_API", "1")

import hypothesis  # noqa: E402
import numpy as np  # noqa: E402
import pytest  # noqa: E402
from inlined_size import MAX_OPERATIONS, inlined_operations  # noqa: E402
from support import PAGE_BYTES  # noqa: E402
from wide_division import dividing_functions  # noqa: E402
from workgroup_memory import workgroup_bytes  # noqa: E402

import array_api_gpu as xp  # noqa: E402
from array_api_gpu._api.implicit import is_allowed  # noqa: E402
from array_api_gpu._devices.placement import open_default  # noqa: E402
from array_api_gpu._runtime.native import Connection  # noqa: E402
from array_api_gpu._transforms.memo import Memo  # noqa: E402

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--large-gigabytes", type=float, default=0.25, help="for test_large.py")


def pytest_configure(config):
    config.addinivalue_line("markers", "numeric: CI repeats it on newer lavapipe and for Metal")
    config.addinivalue_line("markers", "swiftshader: CI repeats it on SwiftShader")
    config.addinivalue_line("markers", "portable: CI repeats it in the portable profile")


@pytest.fixture(scope="session", autouse=True)
def every_kernel_keeps_its_limits():
    create = Connection.create_pipeline

    def checked(self, source, *arguments):
        pipeline = create(self, source, *arguments)
        assert workgroup_bytes(source) <= self.limits["max-compute-workgroup-storage-size"]
        assert inlined_operations(source) <= MAX_OPERATIONS
        # Metal gets other bodies for these two.
        assert dividing_functions(source) <= {"div_i64", "div_u64"}
        return pipeline

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Connection, "create_pipeline", checked)
        yield


@functools.lru_cache(maxsize=1)
def _memos(modules_imported):
    return [x for x in gc.get_objects() if type(x) is Memo]


@pytest.fixture(autouse=True)
def no_function_remembers_earlier_tests():
    """A function that has met many signatures, in any domain, compiles the next one later. Counts
    of plans and launches would then depend on which tests ran before."""
    for memo in _memos(len(sys.modules)):
        memo.__init__()


@pytest.fixture(autouse=True)
def no_test_changes_the_process_defaults():
    before = is_allowed(), open_default()
    yield
    assert is_allowed() == before[0] and before[1] in (None, open_default())


@pytest.fixture(scope="session")
def gpu():
    return xp.asarray([0], device="gpu").device


@pytest.fixture(scope="session", params=["gpu", "cpu"])
def device(request):
    return xp.asarray([0], device=request.param).device


@pytest.fixture(scope="session")
def paged():
    """A GPU device whose arrays have several pages from PAGE_BYTES on."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ARRAY_API_GPU_PAGE_BYTES", str(PAGE_BYTES))
        return xp.Domain(portable=os.environ.get("ARRAY_API_GPU_PORTABLE") == "1").gpu


@pytest.fixture
def rng():
    return np.random.default_rng(0)

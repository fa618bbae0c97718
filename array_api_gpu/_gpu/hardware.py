"""What kernels and their plans may rely on."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable

from .._core.dtypes import COMPLEX128, FLOAT64, DType
from .._core.operation import COPY, Signature
from .._runtime.adapters import PORTABLE_LIMITS
from .._runtime.runtime import Runtime
from .._schedule.fusion import Limits
from .shader.types import Types

# With more, an expression's offsets and strides would seldom fit the immediates.
_MAX_FUSED_ARRAYS = 16
# Metal reports 31, but the parameters and the buffers' sizes take two of those slots.
_MAX_METAL_BINDINGS = 29
PORTABLE_THREADS = PORTABLE_LIMITS["max-compute-invocations-per-workgroup"]
# Emulated float64 has these in fixed point, where each takes as long as a few of its additions.
_FIXED_POINT_COSTS = {"exp": 4, "log": 5, "sin": 6, "cos": 6, "tanh": 6, "pow": 10}


class Costs(dict[Signature, int]):
    """The size of each operation's code on one adapter."""

    def __init__(self, types: Types) -> None:
        self._types = types

    def __missing__(self, signature: Signature) -> int:
        types = [self._types[dtype] for dtype in (*signature.inputs, signature.output)]
        scale = 1 if signature.op is COPY else max(type.cost for type in types)
        cost = signature.op.cost
        if types[-1].kind == "f" and not types[-1].native:
            cost = _FIXED_POINT_COSTS.get(signature.op.name, cost)
        return self.setdefault(signature, cost * scale)


@dataclasses.dataclass(frozen=True)
class Hardware:
    types: Types
    max_bindings: int
    max_threads: int
    workgroup_bytes: int
    page_bytes: int
    unpaged_bytes: int
    """An allocation of up to this size is one page."""
    software: bool
    max_work: int
    """The most work for one launch, in bytes moved, to stay clear of the desktop's watchdog."""
    max_double_work: int
    """The same for a launch in float64, which most cards compute many times slower."""
    separate_components: bool
    """Whether threads may write the components of one vector. WGSL does not promise it."""
    inlines_uniforms: bool
    """Whether the driver compiles a kernel again with the values of its uniform buffer."""
    wide_division: bool
    """Whether kernels may divide native 64-bit integers. For Metal, wgpu's code cannot compile."""
    fast_math: bool
    """Whether the compiler may regroup sums and products, and ignore the sign of zero."""
    subgroup_size: int = 0
    """Zero if there are no subgroups, or their size may vary."""
    fused_fma: bool = False
    stable_fma: bool = False
    """Whether the compiler never takes an `fma` apart."""
    quick_exp: bool = False
    quick_sqrt: bool = False
    quick_half: bool = False

    @classmethod
    def reported_by(cls, runtime: Runtime) -> Hardware:
        """What is known before any kernel has run."""
        adapter, features, limits = runtime.adapter, runtime.features, runtime.limits
        threads = min(
            limits["max-compute-invocations-per-workgroup"], limits["max-compute-workgroup-size-x"]
        )
        metal = adapter.backend == "Metal"
        bindings = _MAX_METAL_BINDINGS if metal else 512
        # This is what slow memory moves in the time that `probe.py` allows a launch.
        work = 1 << 30 if metal else 1 << 36 if adapter.type == "discrete" else 1 << 33
        return cls(
            types=Types(int64="shader-int64" in features, float64="shader-f64" in features),
            max_bindings=min(limits["max-storage-buffers-per-shader-stage"], bindings),
            # Metal gives each kernel a limit of its own, and drops a larger launch silently.
            max_threads=PORTABLE_THREADS if metal else threads,
            workgroup_bytes=limits["max-compute-workgroup-storage-size"],
            page_bytes=runtime.pool.page_bytes,
            unpaged_bytes=runtime.pool.max_unpaged,
            software=adapter.type == "software",
            max_work=work,
            max_double_work=work,
            separate_components=adapter.backend == "Vulkan" and not runtime.portable,
            inlines_uniforms=adapter.backend == "Vulkan"
            and "llvmpipe" in adapter.driver + adapter.name,
            wide_division=not metal,
            fast_math=metal,
        )

    def conservative(self) -> Hardware:
        """With the portable profile's kernels, as far as they fit the same arrays."""
        return dataclasses.replace(
            self,
            max_threads=PORTABLE_THREADS,
            workgroup_bytes=PORTABLE_LIMITS["max-compute-workgroup-storage-size"],
            separate_components=False,
            subgroup_size=0,
            stable_fma=False,
            quick_exp=False,
            quick_sqrt=False,
            quick_half=False,
        )

    def most_work(self, dtypes: Iterable[DType]) -> int:
        """For one launch that computes in these dtypes."""
        double = any(dtype is FLOAT64 or dtype is COMPLEX128 for dtype in dtypes)
        return self.max_double_work if double else self.max_work

    def limits(self) -> Limits:
        arrays = min(self.max_bindings, _MAX_FUSED_ARRAYS)
        return Limits(
            Costs(self.types), arrays, self.max_bindings, self.page_bytes, self.unpaged_bytes
        )

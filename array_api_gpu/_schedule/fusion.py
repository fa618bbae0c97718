"""Group a graph's steps into kernels, and decide which elementwise values are stored.

This walks backwards, so that all the uses of a value are known when its turn comes. It is then
either computed inside each kernel that uses it, or stored by one kernel and loaded by the others.
"""

from __future__ import annotations

import collections
import math
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from .._core.operation import GATHER, POSITION
from .._core.tensor import Tensor
from .chains import piece_ends
from .graph import LaunchStep, Step, Value, View, Write, is_whole, seen_through
from .patches import patched
from .policy import LARGE_RESULT

MAX_SPAN = 1 << 31
"""The most elements that the positions of one launch may cover."""

MAX_CODE = 20_000
"""The most inlined operations in all copies of a kernel's expression: seconds to compile."""
# Repeated work is cut sooner, since its pieces share a kernel. Each is still bound by arithmetic.
_CHAIN_CODE, _PIECE_CODE = 12_000, 3_000

# A launch's limit on the cost of its fused operand allows about this much in all of its copies.
_COPIED_COST = 1200
# A launch takes the host as long as a fast GPU needs to move this many bytes.
_LAUNCH_BYTES = 1 << 23
# Computing a value in several places may add this much code, unless storing it is waste.
_MAX_REPEATED_COST = 32
_MAX_USES, _OPEN_LOADS, _WIDE_CUT = 12, 2, 6
# A kernel's parameters have 8 KB, and its offsets and strides need some of that.
_MAX_SCALAR_BYTES = 6400
LARGE_BYTES = 1 << 26
"""From this size on, a value that dwarfs its inputs is never stored for being costly."""


def is_small_part(x: Tensor) -> bool:
    """Whether an algorithm should get a copy of a view, so that the rest need never be computed."""
    return x.storage.nbytes > max(LARGE_BYTES, 16 * x.nbytes)


class Limits(NamedTuple):
    """What one kernel may hold, and how memory is paged."""

    costs: Any
    """The time that each signature takes to run, in additions."""
    arrays: int
    bindings: int
    page_bytes: int
    unpaged_bytes: int
    cost: int = 400
    steps: int = 1024
    mergeable: bool = True
    """Whether tasks may share a launch."""
    thrifty: bool = False
    """Whether every byte counts."""
    code_sizes: Any = collections.defaultdict(lambda: 1)
    """The time that each signature takes to compile, in inlined operations."""

    def load(self, values: Sequence[Value], code: int) -> float:
        """The share that these values fill of a kernel with room for so much code."""
        return max(
            sum([self.costs[x.signature] for x in values]) / self.cost,
            sum([self.code_sizes[x.signature] for x in values]) / code,
        )

    def pages(self, view: View) -> int:
        """The most pages that a view may touch."""
        if view.value.nbytes <= self.unpaged_bytes:
            return 1
        span = (view.layout.high - view.layout.low) * view.dtype.itemsize
        return min(span // self.page_bytes + 2, -(-view.value.nbytes // self.page_bytes))


class Kernel:
    """A write, a launch or a stored value, with the elementwise work that is fused into it."""

    def __init__(self, step: Step, position: int, limits: Limits) -> None:
        self.step = step
        self.position = position
        self.stored: list[View] = []
        """The elementwise values that it stores, the latest first."""
        self.computed: dict[View, list[Any]] = {}
        """The operands of each view of a value that it computes."""
        self.loaded: dict[View, int] = {}
        """The bindings for each view that it loads, unless that comes to be computed too."""
        self.cost = self.code_size = self.scalar_bytes = 0
        self.is_map = not isinstance(step, LaunchStep)
        self.max_cost = limits.cost if self.is_map else step.launcher.fused_cost  # type: ignore[union-attr]
        self.max_code = MAX_CODE
        self.room = limits.arrays
        """The bindings that are left."""


class _Fusion:
    def __init__(
        self, limits: Limits, needed: Collection[Value], ends: dict[Value, int], hopeful: bool
    ) -> None:
        """Halfway through a long formula, a kernel seems to load many values that it will come to
        compute. If `hopeful`, few of those count against its bindings, and it may end up with too
        many."""
        self._limits, self._hopeful = limits, hopeful
        self._piece_ends = ends
        self._needed = set(needed)
        self._uses: dict[Value, dict[tuple[Kernel, View], None]] = {}
        # The position of the first kernel that needs a value in memory.
        self._deadlines: dict[Value, float] = {}
        self.kernels: list[Kernel] = []

    def add(self, step: Step, position: int) -> None:
        if isinstance(step, Value):
            self._place(step)
            return
        kernel = Kernel(step, position, self._limits)
        self.kernels.append(kernel)
        if isinstance(step, Write):
            self._need(step.target.value, kernel)
            kernel.room -= 1
            self._load(kernel, step.source)
            return
        views = [x for x in step.operands if type(x) is View]
        fused = views.pop() if step.launcher.fused_cost else None
        for view in views:
            self._need(view.value, kernel)
        if fused:
            bound = sum(map(self._limits.pages, views))
            kernel.room = min(kernel.room - len(views), self._limits.bindings - bound)
            # A thread has a copy of the expression for each element of a vector. A kernel that
            # allows only a low cost has more copies than that.
            copies = max(
                min(16 // fused.dtype.itemsize, 4), _COPIED_COST // step.launcher.fused_cost
            )
            kernel.max_code //= copies
            self._load(kernel, fused)

    def _need(self, value: Value, kernel: Kernel) -> None:
        self._needed.add(value)
        self._deadlines[value] = min(self._deadlines.get(value, math.inf), kernel.position)

    def _bindings(self, kernel: Kernel, view: View, table: bool = False) -> int:
        """A map is launched page by page, but for its tables."""
        return 1 if kernel.is_map and not table else self._limits.pages(view)

    def _load(self, kernel: Kernel, view: View) -> None:
        if view not in kernel.loaded and view not in kernel.computed:
            kernel.loaded[view] = bindings = self._bindings(kernel, view)
            kernel.room -= bindings
            self._uses.setdefault(view.value, {})[kernel, view] = None

    def _compute(self, kernel: Kernel, view: View, operands: list[Any]) -> None:
        signature = view.value.signature
        assert signature is not None
        kernel.room += kernel.loaded.pop(view, 0)
        kernel.computed[view] = operands
        kernel.cost += self._limits.costs[signature]
        kernel.code_size += self._limits.code_sizes[signature]
        kernel.scalar_bytes += _scalar_bytes(view.value)
        if signature.op is GATHER:
            table, *operands = operands
            self._need(table.value, kernel)
            kernel.room -= self._bindings(kernel, table, table=True)
        for x in operands:
            if type(x) is View:
                self._load(kernel, x)

    def _place(self, value: Value) -> None:
        uses = self._uses.pop(value, {})
        if value.written and not uses:
            self._needed.add(value)
        if value not in self._needed and (not uses or self._inline(value, uses)):
            return
        kernel = self._host_for(value, uses)
        if kernel is None:
            kernel = Kernel(value, value.position, self._limits)
            self.kernels.append(kernel)
        kernel.room -= 1
        own = [view for user, view in uses if user is kernel] or [value.whole]
        kernel.stored.append(own[0])
        for view in own:
            self._compute(kernel, view, list(value.operands))

    def _inline(self, value: Value, uses: Collection[tuple[Kernel, View]]) -> bool:
        """Compute a value wherever it is used, if that is possible and pays."""
        if len(uses) > _MAX_USES or not _is_cheaper_inline(value, uses):
            return False
        seen: dict[Kernel, dict[View, list[Any]]] = {}
        for kernel, view in uses:
            operands = seen_through(view)
            if operands is None:
                return False
            seen.setdefault(kernel, {})[view] = operands
        if not all(self._fits(kernel, value, views) for kernel, views in seen.items()):
            return False
        for kernel, views in seen.items():
            for view, operands in views.items():
                self._compute(kernel, view, operands)
        return True

    def _fits(
        self, kernel: Kernel, value: Value, views: dict[View, list[Any]], outputs: int = 0
    ) -> bool:
        limits, signature = self._limits, value.signature
        assert signature is not None
        if kernel.position >= self._piece_ends.get(value, math.inf):
            return False
        if signature.op.loops and not kernel.is_map:
            return False
        is_full = kernel.cost + len(views) * limits.costs[signature] > kernel.max_cost
        # Cutting a formula would store many large values. Only its time to compile bounds it.
        is_wide = len(kernel.loaded) >= _WIDE_CUT or kernel.cost > kernel.max_cost
        if is_full and kernel.is_map and len(kernel.computed) > 1 and value.nbytes >= LARGE_RESULT:
            is_full = not is_wide
        # A slow compilation is better than storing a huge value that is only reduced.
        if kernel.is_map or not (value.dwarfs_inputs and value.nbytes >= LARGE_BYTES):
            code_size = kernel.code_size + len(views) * limits.code_sizes[signature]
            is_full = is_full or code_size > kernel.max_code
        # A map takes any one operation, since some kernel must.
        if is_full and (kernel.computed or len(views) > 1 or not kernel.is_map):
            return False
        if len(kernel.computed) + len(views) > limits.steps:
            return False
        if kernel.scalar_bytes + len(views) * _scalar_bytes(value) > _MAX_SCALAR_BYTES:
            return False
        room, new = kernel.room - outputs, set()
        for view, operands in views.items():
            room += kernel.loaded.get(view, 0)
            if signature is POSITION and not kernel.is_map and _span(view) >= MAX_SPAN:
                return False
            for place, x in enumerate(operands):
                if type(x) is not View:
                    continue
                # To read a value after its storage is written, all of it would have to be copied.
                if x.value.overwritten < kernel.position and not value.dwarfs_inputs:
                    return False
                clash = x.value.overwritten == kernel.position
                if not kernel.is_map and (clash or _span(x) >= MAX_SPAN):
                    return False
                table = signature.op is GATHER and not place
                if table or (x not in kernel.loaded and x not in kernel.computed and x not in new):
                    new.add(x)
                    room -= self._bindings(kernel, x, table)
        if room < 0 and self._hopeful and kernel.is_map:
            loads = [x.value for x in (*kernel.loaded, *new)]
            open_ = [x for x in loads if x.signature and x.position < value.position]
            room += max(sum([x not in self._needed for x in open_]) - _OPEN_LOADS, 0)
        return room >= 0

    def _host_for(self, value: Value, uses: Collection[tuple[Kernel, View]]) -> Kernel | None:
        """A later map that can store the value too: one of its shape that shares work with it."""
        deadline = min((kernel.position for kernel, _ in uses), default=math.inf)
        in_memory = self._deadlines.get(value, math.inf)
        sources = _sources(value)
        sources += [x for near in sources for x in _sources(near) if x.nbytes >= value.nbytes]
        users = [kernel for kernel, _ in uses]
        users += [kernel for source in sources for kernel, _ in self._uses.get(source, ())]
        for kernel in sorted(dict.fromkeys(users), key=lambda kernel: kernel.position):
            if kernel.position > deadline or kernel.position >= in_memory:
                break
            step = kernel.step
            if isinstance(step, LaunchStep):
                continue
            shape = (step.target if isinstance(step, Write) else step).layout.shape
            own = [view for user, view in uses if user is kernel]
            if shape == value.layout.shape and all(map(is_whole, own)):
                views = dict.fromkeys(own or [value.whole], list(value.operands))
                if self._fits(kernel, value, views, outputs=1):
                    return kernel
        return None


def fuse(steps: list[Step], needed: Iterable[Value], limits: Limits) -> list[Kernel]:
    """Kernels that run every write and launch and store the `needed` values, in their order."""
    needed = list(needed)
    steps = patched(steps, needed, limits.costs, limits.unpaged_bytes)
    ends = piece_ends(
        steps, lambda x: limits.load(x, _CHAIN_CODE), lambda x: limits.load(x, _PIECE_CODE)
    )
    spare = min(limits.bindings - limits.arrays, limits.arrays)
    for hopeful in (True, False):
        fusion = _Fusion(limits, needed, ends, hopeful)
        for position in reversed(range(len(steps))):
            fusion.add(steps[position], position)
        if all(kernel.room + spare >= 0 for kernel in fusion.kernels if kernel.is_map):
            break
    return fusion.kernels[::-1]


def _sources(value: Value) -> list[Value]:
    return [x.value for x in value.operands if type(x) is View]


def _scalar_bytes(value: Value) -> int:
    assert value.signature is not None
    operands = zip(value.operands, value.signature.inputs)
    return sum([max(dtype.itemsize, 4) for x, dtype in operands if type(x) is not View])


def _span(view: View) -> int:
    return view.layout.high - view.layout.low


def _is_cheaper_inline(value: Value, uses: Collection[tuple[Kernel, View]]) -> bool:
    repeats = sum(view.layout.size for _, view in uses) - value.layout.size
    if len(uses) == 1 and repeats <= 0:
        return True
    few_repeats = value.nbytes >= _LAUNCH_BYTES // 2 and repeats <= 4 * value.layout.size
    if value.dwarfs_inputs and (value.nbytes >= LARGE_BYTES or few_repeats):
        return True
    kernels = len({kernel for kernel, _ in uses})
    # A number that follows from scalars alone would otherwise take a launch of its own.
    is_number = value.layout.size == 1 and not value.input_bytes
    copies = min(len(uses) - 1, 1) if is_number else len(uses) - 1
    if copies * value.cost > _MAX_REPEATED_COST:
        return False
    # In bytes moved, where four additions count as one.
    again = max(repeats, 0) * value.cost // 4 + (kernels - 1) * value.input_bytes
    return again <= (1 + kernels) * value.nbytes + _LAUNCH_BYTES

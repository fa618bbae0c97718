"""Calls the public namespace with plausible, extreme and wrong arguments.

    python tests/fuzzer.py DEVICE FIRST COUNT

Each call is a function of its number, so `FIRST 1` repeats one. The faults are printed.
"""

import decimal
import faulthandler
import fractions
import inspect
import math
import random
import re
import reprlib
import sys
import traceback
import warnings
from pathlib import Path

import numpy as np
from support import DTYPES, host

import array_api_gpu as xp
from array_api_gpu import DeviceUnavailableError

PACKAGE = str(Path(xp.__file__).parent)
DOCUMENTED = TypeError, ValueError, IndexError, OverflowError, BufferError, DeviceUnavailableError
# Syntax and built-ins call these, and their errors read like Python's and NumPy's.
PROTOCOLS = {"__getitem__", "__setitem__", "item", "__divmod__", "__rdivmod__", "__array__"}
PROTOCOLS |= {"__int__", "__float__", "__index__", "__round__", "__format__"}
# An array given as a flag raises by itself, and a missing adapter is the machine's matter.
# A scalar type that is given as a loop's body complains of its own arguments.
NO_FUNCTION_AT_FAULT = re.compile(
    "^bool: needs|^The truth value|there is no GPU adapter|^function takes at most 1 argument"
)
SECONDS_A_CALL = 60

# No size is between these two kinds, so none fills the machine's memory.
SMALL = [0, 1, 1, 2, 2, 3, 4, 5, 65]
HUGE = [2**50, 2**62, 2**63 - 1, 2**63, 2**64, 10**30, 10**400]
WORD_EDGES = [2**31 - 1, 2**31, 2**32, 2**32 + 1, -(2**31), -(2**32), -(2**63)]
FLOATS = [0.0, -0.0, 0.5, -1.5, 2.0, 5e-324, 1e-300, 1e300, math.inf, -math.inf, math.nan]
SHAPES = [(), (1,), (3,), (3,), (4,), (3, 3), (3, 3), (3, 3), (2, 3), (3, 1), (2, 3, 3), (1, 1)]
ODD_SHAPES = [(0,), (0, 0), (0, 3), (3, 0), (0, 3, 3), (2, 0, 0), (1,) * 64, (0, 2**50), (67,)]
JUNK = [None, True, False, -1, -2, -(10**30), 1j, "", "x", "\0", b"ab", ..., slice(1, 2), range(3)]
JUNK += [[], [[]], [1, 2], [1, [2]], [None], ["a"], [2**70], (), ((),), (0, 0), (None,), (1.5, 2)]
JUNK += [(1,) * 65, {}, {1}, object(), int, str, len, np.float32, np.dtype("U3"), np.longdouble]
JUNK += [np.int8(-3), np.uint64(2**64 - 1), np.float32("nan"), np.True_, np.datetime64(1, "s")]
JUNK += [np.ones(3), np.array(2), np.array([]), np.array([None]), np.array(["a"]), np.eye(2) > 0]
JUNK += [decimal.Decimal("0.5"), fractions.Fraction(1, 3), *SMALL, *HUGE, *FLOATS]

WORDS = {
    "api_version": ["2025.12", "1999.12"],
    "indexing": ["xy", "ij"],
    "kind": ["integral", "numeric", ("bool", "real floating"), np.int8],
    "mode": ["reduced", "complete", "full", "same", "valid"],
    "norm": ["backward", "ortho", "forward"],
    "ord": [1, 2, -1, -2, 0, 0.5, math.inf, -math.inf, "fro", "nuc"],
    "order": ["C", "F", "K"],
    "power_preference": ["low-power"],
    "side": ["left", "right"],
    "spec": ["", ".2f", "d", "?"],
    "subscripts": ["ij,jk", "ii->i", "...j,j", "i,i->", "ij->ji", "ii", "i->ii", "i->j", ",", "->"],
}


class Arguments:
    """Draws a value for a parameter by its name. Most are plausible, so that calls get far."""

    def __init__(self, number, device):
        self.random, self.device = random.Random(number), device
        self.pick = self.random.choice
        self.usual_shape = self.pick(SHAPES if self.chance(0.75) else ODD_SHAPES)
        self.usual_dtype = self.pick([*DTYPES, *["float32", "float64"] * 4])
        self.wrong = self.pick([0, 0.3, 0.3, 0.6])

    def chance(self, share):
        return self.random.random() < share

    def draw(self, parameter):
        if self.chance(self.wrong):
            return self.junk()
        if parameter.name in WORDS:
            return self.pick(WORDS[parameter.name])
        if type(parameter.default) is bool:
            return self.chance(0.5)
        for names, make in self.BY_NAME.items():
            if parameter.name in names.split():
                return make(self)
        return self.array() if self.chance(0.9) else self.scalar()

    def junk(self):
        if self.chance(0.2):
            return self.array(device=self.pick([self.device, self.device, "cpu"]))
        return self.pick(JUNK)

    def array(self, dtype=None, device=None):
        shape = self.usual_shape if self.chance(0.7) else self.pick(SHAPES + ODD_SHAPES)
        dtype = np.dtype(dtype or (self.usual_dtype if self.chance(0.8) else self.pick(DTYPES)))
        pool = [0, 1, 1, 2, 2] if dtype.kind in "bu" else [0, 1, 1, 2, 2, -1]
        if self.chance(0.3) and dtype.kind in "fc":
            pool += FLOATS
        elif self.chance(0.3) and dtype.kind in "iu":
            # As counts, the limits of narrower dtypes would fill the memory.
            pool += [np.iinfo(dtype).min, np.iinfo(dtype).max] * (dtype.itemsize in (1, 8))
        with np.errstate(all="ignore"):
            values = np.array(self.random.choices(pool, k=math.prod(shape)), dtype)
        x = xp.asarray(values.reshape(shape), device=device or self.device)
        if x.ndim and self.chance(0.25):
            x = self.pick([x[::-1], x.T, x[..., ::2], xp.broadcast_to(x[:1], shape)])
        return x

    def several(self, make):
        return tuple(make() for _ in range(self.pick([0, 1, 1, 2, 2, 3])))

    def one_or_several(self, make):
        return make() if self.chance(0.5) else self.several(make)

    def size(self):
        return self.pick(SMALL if self.chance(0.85) else HUGE)

    def offset(self):
        return self.random.randint(-3, 3) if self.chance(0.8) else self.pick(WORD_EDGES + HUGE)

    def scalar(self):
        return self.pick([self.size(), -self.size(), self.pick(FLOATS), True, 2 - 1j])

    def indices(self):
        return self.array(self.pick(["int64", "int64", "int8", "uint64", "bool"]))

    def index(self):
        window = slice(*(self.pick([None, self.offset()]) for _ in range(3)))
        return self.pick([self.offset(), window, window, None, ..., self.indices(), [0, -1], True])

    def axes(self):
        return self.one_or_several(self.offset)

    BY_NAME = {
        "axis axes source destination shift": axes,
        "k offset axis1 axis2 decimals ndigits index adapter correction ddof seed": offset,
        "n num n_rows n_cols minlength memory_limit": size,
        "shape shapes size repetitions": lambda self: self.one_or_several(self.size),
        "s": lambda self: self.several(self.size),
        "contracting batch": lambda self: (self.axes(), self.axes()),
        "dtype type from_ to arrays_and_dtypes": lambda self: np.dtype(self.pick(DTYPES)),
        "device": lambda self: self.pick([self.device, self.device, "cpu", "gpu:99"]),
        "start stop step fill_value d base rtol atol rcond negative_slope": scalar,
        "low high loc scale min max value other": lambda self: self.pick(
            [self.scalar(), self.array()]
        ),
        "indices sorter repeats": lambda self: self.pick([self.indices(), self.size()]),
        "key": lambda self: self.one_or_several(self.index),
        "copy": lambda self: self.pick([True, False, None]),
        "data": lambda self: bytes(self.pick([0, 3, 8, 48])),
        "max_version dl_device": lambda self: self.pick([(1, 0), (0, 8), (7, 0)]),
    }

    def for_signature(self, function):
        args, options = [], {}
        for parameter in inspect.signature(function).parameters.values():
            if parameter.kind is parameter.VAR_POSITIONAL:
                if parameter.name == "operands":
                    args.append(self.draw(parameter.replace(name="subscripts")))
                args += self.several(lambda parameter=parameter: self.draw(parameter))
            elif parameter.kind is parameter.VAR_KEYWORD:
                continue
            elif parameter.name == "arrays" and not self.chance(self.wrong):
                args.append([self.draw(parameter) for _ in range(self.pick([0, 1, 2, 3, 20]))])
            elif parameter.default is parameter.empty and parameter.kind < parameter.KEYWORD_ONLY:
                args.append(self.draw(parameter))
            elif parameter.default is parameter.empty or self.chance(0.45):
                if parameter.kind is parameter.POSITIONAL_ONLY:
                    args.append(self.draw(parameter))
                else:
                    options[parameter.name] = self.draw(parameter)
        return args, options


def _public(owner, *, special=False):
    hidden = {"__init__", "__setstate__", "__deepcopy__", "__hash__", "__class__"}
    hidden |= {"__array_function__", "__array_ufunc__"}  # only NumPy calls them
    hidden |= {"load_ipython_extension"}  # only IPython calls it
    hidden |= {"dump", "tofile"}  # they would write files
    for name in dir(owner):
        member = inspect.getattr_static(owner, name)
        wanted = name not in hidden and (name[0] != "_" or (special and name.endswith("__")))
        if wanted and (inspect.isfunction(member) or isinstance(member, property)):
            yield name


def targets():
    """Each public function as its name, and a way to make the object that has it."""
    for module in (xp, xp.linalg, xp.fft, xp.special, xp.nn, xp.random):
        for name in getattr(module, "__all__", None) or _public(module):
            if inspect.isfunction(getattr(module, name)):
                yield name, lambda _, module=module: module
    yield "Domain", lambda _: xp
    for name in _public(xp.Array, special=True):
        yield name, Arguments.array
    for name in ["__getitem__", "__setitem__"] * 10:
        yield name, Arguments.array
    for name in [*_public(xp.random.Generator)] * 2:
        yield name, lambda _: xp.random.default_rng(0)
    for name in _public(type(xp.__array_namespace_info__())):
        yield name, lambda _: xp.__array_namespace_info__()


TARGETS = list(targets())


class Call:
    def __init__(self, number, device):
        arguments = Arguments(number, device)
        self.name, make_owner = TARGETS[number % len(TARGETS)]
        self.owner = make_owner(arguments)
        if isinstance(inspect.getattr_static(self.owner, self.name), property):
            self.function = lambda: getattr(self.owner, self.name)
        else:
            self.function = getattr(self.owner, self.name)
        self.args, self.options = arguments.for_signature(self.function)

    def __str__(self):
        owner = self.owner.__name__ if inspect.ismodule(self.owner) else _show(self.owner)
        options = (f"{name}={_show(value)}" for name, value in self.options.items())
        return f"{owner}.{self.name}({', '.join([*map(_show, self.args), *options])})"

    def run(self):
        """The small arrays that the call gave or changed, on the host."""
        result = self.function(*self.args, **self.options)
        results = [*result] if isinstance(result, (tuple, list)) else [result]
        arrays = [x for x in (*results, self.owner, *self.args[:1]) if type(x) is xp.Array]
        return [host(x) for x in arrays if x.size < 10**6 and max(x.shape, default=0) <= 2**50]

    def fault(self):
        """What is wrong with the way the call ends, if anything."""
        try:
            self.run()
        except Exception as error:
            last = traceback.extract_tb(error.__traceback__)[-1]
            if complaint := self._complaint(error, last):
                place = f"{Path(last.filename).name}:{last.lineno}"
                return f"{complaint}: {type(error).__name__} at {place}: {str(error)[:200]}"

    def _complaint(self, error, last):
        if isinstance(error, MemoryError):  # it may come late, from another call, or from NumPy
            return None
        if not isinstance(error, DOCUMENTED):
            return "undocumented"
        if self.name in PROTOCOLS or NO_FUNCTION_AT_FAULT.search(str(error)):
            return None
        if not (last.filename.startswith(PACKAGE) and last.line.startswith("raise ")):
            return "unchecked"
        # A method or an operator may name the function that it stands for.
        name = r"\w+" if type(self.owner) is xp.Array else self.function.__name__
        return None if re.match(rf"(\w+\.)?{name}:", str(error)) else "unnamed"


def _show(value):
    if type(value) is xp.Array:
        return f"<{value.dtype} {reprlib.repr(value.shape)} on {value.device}>"
    if type(value) in (list, tuple) and len(value) < 5:
        inside = ", ".join(map(_show, value))
        return f"[{inside}]" if type(value) is list else f"({inside}{',' * (len(value) == 1)})"
    return reprlib.repr(value)


def main(device, first, count):
    faulthandler.enable()
    warnings.simplefilter("error")
    warnings.filterwarnings("ignore", module=".*exchange")  # NumPy's own, in np.asarray(x, dtype)
    faults = 0
    with xp.default_device(device) as device:
        for number in range(int(first), int(first) + int(count)):
            call = Call(number, device)
            print(f"{number} {call}", file=sys.stderr)  # the last line explains an abort
            faulthandler.dump_traceback_later(SECONDS_A_CALL, exit=True)
            if fault := call.fault():
                print(f"{number} {call}\n    {fault}", flush=True)
                faults += 1
    faulthandler.cancel_dump_traceback_later()
    print(f"{faults} faults in {count} calls")
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

"""Each thread's stack of interpreters.

`Backend.bind` hands a call to the interpreter on top. That one does what it likes with the call,
and may pass calls on to its parent. Beneath them all is the device, which runs or records them.
"""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from .primitives import AnyPrimitive
from .storage import Storage

_Kind = TypeVar("_Kind")


class Interpreter:
    """Gives calls another meaning, such as recording them in a program or on a tape.

    `Backend` and `Tensor` import this module, so the annotations here cannot name them.
    """

    parent: Interpreter | None = None
    selections: Any = None
    """The `Selections` that defer `x[mask]`, or None if this interpreter needs it at once."""
    batches = False
    """Whether an array above it may stand for many."""

    def process(self, backend: Any, primitive: AnyPrimitive, operands: tuple[Any, ...]) -> Any:
        """Take one call. Meanwhile, the calls that it makes itself go to its parent."""
        raise NotImplementedError

    def refuse_in_other_thread(self, storage: Storage) -> None:
        """Raise if it must see every use of this storage, since another thread is using it."""

    def before_upload(self) -> None:
        """Raise if this thread may not upload now."""
        if self.parent:
            self.parent.before_upload()

    def checkpoint(self) -> contextlib.AbstractContextManager[None]:
        """A block that a tape should compute again instead of keeping."""
        return self.parent.checkpoint() if self.parent else contextlib.nullcontext()

    def bind(self, backend: Any, primitive: AnyPrimitive, operands: tuple[Any, ...]) -> Any:
        if self.selections and (selection := self.selections.intercept(primitive, operands)):
            return selection
        try:
            thread.top = self.parent
            return self.process(backend, primitive, operands)
        finally:
            thread.top = self

    @contextlib.contextmanager
    def pushed(self) -> Iterator[None]:
        """Put this interpreter on top of the thread's stack for a block."""
        self.parent, own = thread.top, thread.own
        try:
            thread.own = (*own, self)
            active.append(self)
            thread.top = self
            yield
        finally:
            thread.top, thread.own = self.parent, own
            with contextlib.suppress(ValueError):  # an interrupt may have come before it was added
                active.remove(self)


class _Thread(threading.local):
    top: Interpreter | None = None
    """The interpreter that takes this thread's next call."""
    own: tuple[Interpreter, ...] = ()
    """The interpreters in `active` that this thread has pushed."""


thread = _Thread()
active: list[Interpreter] = []
"""The interpreters of all threads. While it is empty, a call need not look at `thread`."""


def current() -> Interpreter | None:
    """The interpreter on top of this thread's stack."""
    return thread.top if active else None


def interpreter_for(operands: Sequence[object]) -> Interpreter | None:
    """The interpreter that takes a call with these operands, or None if the device does."""
    if len(active) > len(thread.own):
        for other in [each for each in active if each not in thread.own]:
            for x in operands:
                if storage := getattr(x, "storage", None):
                    other.refuse_in_other_thread(storage)
    return thread.top


@contextlib.contextmanager
def seen_by(interpreter: Interpreter | None) -> Iterator[None]:
    """Show a block's calls only to this interpreter and those beneath it."""
    before = thread.top
    try:
        thread.top = interpreter
        yield
    finally:
        thread.top = before


def interpreters() -> Iterator[Interpreter]:
    """The interpreters that see this thread's calls, from the top down."""
    interpreter = thread.top
    while interpreter:
        yield interpreter
        interpreter = interpreter.parent


def innermost(kind: type[_Kind]) -> _Kind | None:
    """The first interpreter of a class, from the top down."""
    return next((x for x in interpreters() if isinstance(x, kind)), None) if active else None

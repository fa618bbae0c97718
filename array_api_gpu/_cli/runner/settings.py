"""The runner's options, which worker processes inherit through the environment."""

from __future__ import annotations

import json
import os
from typing import NamedTuple

_VARIABLE = "ARRAY_API_GPU_RUN"


class Settings(NamedTuple):
    folders: list[str]
    """Where the user's own modules are."""
    packages: list[str]
    """The installed packages that count as the user's own."""
    cupy: bool = False
    """Whether to take CuPy's place instead of NumPy's."""
    device_random: bool = False

    def export(self) -> None:
        os.environ[_VARIABLE] = json.dumps(self)

    @classmethod
    def inherited(cls) -> Settings | None:
        return cls(*json.loads(os.environ[_VARIABLE])) if _VARIABLE in os.environ else None

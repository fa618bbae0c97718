"""The pytest plugin that puts the tests on the stand-in."""

import support

from .adapter import install

install()
# The adapter calls itself a GPU, but one core cannot afford the sizes that the tests give those.
support.on_hardware = lambda: False

"""The size of a kernel once a driver has inlined every call, which sets its time to compile."""

import collections
import functools
import re

MAX_OPERATIONS = 24_000
"""Drivers take 0.13 to 0.2 ms for each, and no kernel may take 5 s."""

_FUNCTION = re.compile(r"\bfn (\w+)[^{]*(.*?)(?=\bfn |^(?:const|struct|var|@)|\Z)", re.M | re.S)
_OPERATION = re.compile(
    r"<<|>>|[<>=!]=|&&|\|\||[-+*/%&|^~!<>]|\b(?:select|min|max|abs|clamp|countLeadingZeros)\("
)


def inlined_operations(source):
    bodies = dict(_FUNCTION.findall(source))

    @functools.cache
    def size(name):
        calls = collections.Counter(re.findall(r"(\w+)\(", bodies[name]))
        called = sum(count * size(other) for other, count in calls.items() if other in bodies)
        return len(_OPERATION.findall(bodies[name])) + called

    return size("main")

"""The workgroup memory of a kernel. wgpu never checks it, and too much stalls an NVIDIA GPU."""

import re

_CONSTANTS = r"\bconst (\w+)(?:: \w+)? = ([^;]+);"


def _round_up(size, alignment):
    return size + -size % alignment


def _split(text):
    """The items of a list whose brackets may hold commas too."""
    items, depth = [""], 0
    for letter in text:
        depth += (letter in "<(") - (letter in ">)")
        if letter == "," and not depth:
            items.append("")
        else:
            items[-1] += letter
    return [item.strip() for item in items if item.strip()]


def workgroup_bytes(source):
    source = re.sub(r"//.*", "", source)
    constants = dict(re.findall(_CONSTANTS, source))
    structs = dict(re.findall(r"\bstruct (\w+) *\{([^}]*)\}", source))

    def value(text):
        text = re.sub(r"\b(\d+)u\b", r"\1", text).replace("/", "//")
        names = {
            name: value(constants[name]) for name in constants.keys() & re.findall(r"\w+", text)
        }
        return eval(text, names)

    def layout(name):
        """A type's size and alignment."""
        if name in structs:
            end, widest = 0, 1
            for member in _split(structs[name]):
                size, alignment = layout(member.partition(":")[2].strip())
                end, widest = _round_up(end, alignment) + size, max(widest, alignment)
            return _round_up(end, widest), widest
        assert name != "bool", "an array of bools reads back wrong on NVIDIA"
        if "<" not in name:
            return (8, 8) if name.endswith("64") else (4, 4)
        kind, _, inner = name[:-1].partition("<")
        element, *count = _split(inner)
        size, alignment = layout(element)
        if kind == "array":
            return _round_up(size, alignment) * value(count[0]), alignment
        lanes = 1 if kind == "atomic" else int(kind[3])
        return size * lanes, size * (4 if lanes == 3 else lanes)

    variables = re.findall(r"var<workgroup> \w+:\s*([^;]+);", source)
    return sum(_round_up(layout(name)[0], 16) for name in variables)

"""The same Array API code on this library and its peers. Run `python -m benchmarks --help`."""

"""The protocols of the larger families of primitives; `_gpu` and `_host` implement each."""

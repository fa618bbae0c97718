"""From the templates in `kernels/` to one WGSL module. `docs/kernels.md` has the language."""

"""Adapters, memory, the command stream and transfers. The only package that imports wgpu."""

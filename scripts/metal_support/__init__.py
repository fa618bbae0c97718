"""Runs the library on naga's Metal output, compiled for the CPU. `scripts/metal` starts it."""

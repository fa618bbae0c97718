"""Reverse-mode differentiation: the tape, and the derivative of each primitive."""

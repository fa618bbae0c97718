"""What gives a function another meaning: compiling it, looping over it, or differentiating it."""

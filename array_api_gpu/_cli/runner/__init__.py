"""Running a whole script, or a notebook, with `numpy` and `scipy` replaced by ours."""

"""The elementwise operations behind `nn` and `clip`."""

import numpy as np

from . import host_math
from .operation import INEXACT, REAL, SAME, Op

GELU = Op("gelu", REAL, INEXACT, host_math.gelu, cost=40)
SIGMOID = Op("sigmoid", REAL, INEXACT, host_math.sigmoid, cost=25)
SILU = Op("silu", REAL, INEXACT, host_math.silu, cost=25)
SOFTPLUS = Op("softplus", REAL, INEXACT, host_math.softplus, cost=40)

# `maximum` and `minimum`, under the name that errors should give.
CLIP_BELOW = Op("clip", REAL, SAME, np.maximum, wgsl="maximum")
CLIP_ABOVE = Op("clip", REAL, SAME, np.minimum, wgsl="minimum")

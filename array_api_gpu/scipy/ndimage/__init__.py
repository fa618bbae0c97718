"""SciPy's `ndimage` for this library's arrays, in any rank and with every boundary mode.

Images are arrays of this library, and results stay on their device. Weights and coordinates may be
arrays on that device, or host data, which is uploaded. So may a shift, an angle and an affine
matrix. Footprints and structures decide what is launched, so they are read on the host; one that
lies on a GPU is downloaded.

The linear filters and the interpolations have derivatives with respect to the image, the weights,
the coordinates, and the shift, angle, matrix and offset. So do the Fourier filters, and the
measurements with respect to the image. The minimum, maximum and rank filters and grey morphology
raise under `grad`. Bools, labels and distance transforms count as constants.

Differences from SciPy:

- float32 and float16 images are computed in float32, unless `output` asks for more. All others are
  computed in float64, which an adapter without it emulates. So are the coordinates of
  `affine_transform`, `shift`, `zoom` and `rotate`.
- With "reflect" and an order above 1, the spline passes through the samples on short axes too,
  where SciPy's misses them slightly.
- A bool result is 0 or 1 after each pass of a separable filter, where SciPy keeps a whole byte.
- NaN wins a minimum or maximum, and has the last rank. In `uniform_filter` and in the spline
  prefilter it spoils its neighbourhood, and not the rest of the line.
- Grey morphology adds a `structure` in floating point, so integers do not wrap on the way.
- Measurements are arrays on the image's device, and sums are float64. For a sequence of labels,
  `center_of_mass`, the positions of extremes and `histogram` give one array with a row for each.
  Of equal extremes the first counts. A label without elements has counts of 0 and a median of NaN.
- Of several zeros that are equally near, a distance transform may give the index of another.
- Binary morphology that repeats until nothing changes raises `RuntimeError` if the image cycles.
- `generate_binary_structure` and `iterate_structure` give an array on "cpu", which serves images
  on any device.

Left out: the filters and transforms that take a Python callback (`generic_filter` and its
relatives, `vectorized_filter`, `geometric_transform`), and `watershed_ift`.

Limits: one kernel must reach the whole image, or the call raises `ValueError`. With 8 bindings of
128 MiB that is a few hundred MiB, and interpolation takes at most 6 axes. `label` and the distance
transforms take fewer than 2^31 elements, and `find_objects` at most 2^27 labels.
A software adapter refuses a rank filter of more than about 1,900 elements (1,000 of
64 bits), and other windows of more than about 30,000. On any device, a `size` or a `sigma` may ask
for a window of at most 2^18 elements, along each axis if the filter is separable. A Gaussian's
`order` is at most 64, and a structure that is made for you has at most 16 axes.
"""

from ..._api.names import missing_from as _missing_from
from ._distances import distance_transform_bf, distance_transform_cdt, distance_transform_edt
from ._fourier import fourier_ellipsoid, fourier_gaussian, fourier_shift, fourier_uniform
from ._interpolation import (
    affine_transform,
    map_coordinates,
    rotate,
    shift,
    spline_filter,
    spline_filter1d,
    zoom,
)
from ._linear import (
    convolve,
    convolve1d,
    correlate,
    correlate1d,
    gaussian_filter,
    gaussian_filter1d,
    gaussian_gradient_magnitude,
    gaussian_laplace,
    laplace,
    prewitt,
    sobel,
    uniform_filter,
    uniform_filter1d,
)
from ._measurements import (
    center_of_mass,
    extrema,
    histogram,
    maximum,
    maximum_position,
    mean,
    median,
    minimum,
    minimum_position,
    standard_deviation,
    sum_labels,
    variance,
)
from ._morphology import (
    binary_closing,
    binary_dilation,
    binary_erosion,
    binary_fill_holes,
    binary_hit_or_miss,
    binary_opening,
    binary_propagation,
    generate_binary_structure,
    grey_closing,
    grey_dilation,
    grey_erosion,
    grey_opening,
    iterate_structure,
)
from ._objects import find_objects, label, labeled_comprehension, value_indices
from ._ranks import (
    maximum_filter,
    maximum_filter1d,
    median_filter,
    minimum_filter,
    minimum_filter1d,
    percentile_filter,
    rank_filter,
)
from ._residues import black_tophat, morphological_gradient, morphological_laplace, white_tophat

sum = sum_labels

__all__ = [
    "affine_transform",
    "binary_closing",
    "binary_dilation",
    "binary_erosion",
    "binary_fill_holes",
    "binary_hit_or_miss",
    "binary_opening",
    "binary_propagation",
    "black_tophat",
    "center_of_mass",
    "convolve",
    "convolve1d",
    "correlate",
    "correlate1d",
    "distance_transform_bf",
    "distance_transform_cdt",
    "distance_transform_edt",
    "extrema",
    "find_objects",
    "fourier_ellipsoid",
    "fourier_gaussian",
    "fourier_shift",
    "fourier_uniform",
    "gaussian_filter",
    "gaussian_filter1d",
    "gaussian_gradient_magnitude",
    "gaussian_laplace",
    "generate_binary_structure",
    "grey_closing",
    "grey_dilation",
    "grey_erosion",
    "grey_opening",
    "histogram",
    "iterate_structure",
    "label",
    "labeled_comprehension",
    "laplace",
    "map_coordinates",
    "maximum",
    "maximum_filter",
    "maximum_filter1d",
    "maximum_position",
    "mean",
    "median",
    "median_filter",
    "minimum",
    "minimum_filter",
    "minimum_filter1d",
    "minimum_position",
    "morphological_gradient",
    "morphological_laplace",
    "percentile_filter",
    "prewitt",
    "rank_filter",
    "rotate",
    "shift",
    "sobel",
    "spline_filter",
    "spline_filter1d",
    "standard_deviation",
    "sum",
    "sum_labels",
    "uniform_filter",
    "uniform_filter1d",
    "value_indices",
    "variance",
    "white_tophat",
    "zoom",
]

globals()["__getattr__"] = _missing_from(__name__, "SciPy")

"""The names of NumPy's that are not here, each with the reason."""

_REASONS = {
    "arrays hold numbers, not strings": "bytes_ char character fromregex str_ strings",
    "arrays hold numbers, not dates": (
        "busday_count busday_offset busdaycalendar datetime64 datetime_as_string datetime_data "
        "is_busday isnat timedelta64"
    ),
    "arrays hold numbers, not Python objects": "frompyfunc object_",
    "arrays hold numbers, not records": "flexible rec recarray record void",
    "no GPU has floats wider than 64 bits": "clongdouble complex256 float128 longdouble",
    "there is no matrix class; use 2-D arrays and `@`": "asmatrix bmat matrix",
    "there are no masked arrays; use `where=` or the `nan` functions": "ma",
    "the polynomial classes are not built; use `polyfit`, `polyval` or `poly1d`": "polynomial",
    "it steps through host memory; use whole arrays, or `ndindex`": "flatiter nditer nested_iters",
    "it needs host memory; use NumPy's, and `asarray`": "ctypeslib memmap",
    "a device reports no floating-point errors": "geterrcall seterrcall",
    "it concerns NumPy's own build or inner workings": (
        "core f2py get_include getbufsize info setbufsize show_config show_runtime test"
    ),
    "annotate with `ndarray`": "typing",
}

ABSENT = {name: reason for reason, names in _REASONS.items() for name in names.split()}

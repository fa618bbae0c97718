"""linear_algebra."""

__all__: list[str] = []

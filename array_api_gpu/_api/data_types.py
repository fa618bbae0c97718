"""data_types."""

__all__: list[str] = []

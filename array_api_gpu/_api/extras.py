"""extras."""

__all__: list[str] = []

"""The window of recorded calls, its scheduler and the cache of schedules. Needs no device."""

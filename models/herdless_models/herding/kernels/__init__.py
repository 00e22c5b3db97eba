"""The compiled loops. Each is imported when it is first called, as Numba is slow to load."""

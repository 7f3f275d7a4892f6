"""Numba: compilation and its cache, hashing, and key tables."""

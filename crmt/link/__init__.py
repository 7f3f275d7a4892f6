"""Linkers: they say which concept a span names, if any."""

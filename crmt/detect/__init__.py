"""Span detectors: they say where a mention may be."""

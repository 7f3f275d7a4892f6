"""Boguslav et al. (2020): span detectors, and linking as translation."""

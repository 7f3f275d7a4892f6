"""Evaluations, comparisons and searches."""

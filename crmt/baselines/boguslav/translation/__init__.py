"""Linking as translation, with OpenNMT."""

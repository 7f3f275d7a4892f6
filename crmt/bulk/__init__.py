"""Shards, batch output and its current view. Nothing here knows about Ray."""

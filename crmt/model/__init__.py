"""A stored model: its manifest and its parts."""

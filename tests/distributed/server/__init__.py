"""A package, so that its one server stops when its tests end."""

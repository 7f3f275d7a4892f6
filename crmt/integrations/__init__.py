"""crmt inside other libraries."""

"""One module per file format, and the corpus readers."""

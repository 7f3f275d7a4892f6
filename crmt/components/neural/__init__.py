"""What the PyTorch models share. `arrays`, `batching` and `extra` need no torch."""

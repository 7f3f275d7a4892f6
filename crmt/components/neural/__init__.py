"""What the PyTorch models share. Only `extra` may be imported without torch."""

"""The CRF span detector of Boguslav et al."""

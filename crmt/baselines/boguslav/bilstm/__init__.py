"""The BiLSTM span detectors of Boguslav et al."""

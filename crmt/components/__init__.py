"""The protocols of detectors, linkers and taggers, and the parts of the default recipes."""

"""The default detector: a CRF, trained by CRFsuite and evaluated from arrays."""

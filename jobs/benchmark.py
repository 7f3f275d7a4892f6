#!/usr/bin/env python
"""Time a model beside OGER and ahocorasick-rs, as benchmarks/versus_oger.py does."""

import runpy
from pathlib import Path

if __name__ == "__main__":
    runpy.run_path(str(Path(__file__).parents[1] / "benchmarks/versus_oger.py"), None, "__main__")

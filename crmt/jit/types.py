"""The types that compiled code shares."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Record = Any
"""One element of a structured array. Its fields are read by name."""
Key = np.uint64

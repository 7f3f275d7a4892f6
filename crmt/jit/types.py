"""The types that compiled code shares."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
"""For code that takes any dtype."""
Records = NDArray[np.void]
Keys = NDArray[np.uint64]
Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]
Record = Any
"""One element of a structured array. Its fields are read by name."""
Key = np.uint64

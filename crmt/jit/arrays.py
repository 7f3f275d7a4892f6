"""Arrays that a kernel fills without knowing their length."""

import numpy as np

from crmt.jit.compiler import kernel
from crmt.jit.types import Records


@kernel
def grown(records: Records, room: int) -> Records:
    """A copy of twice the length and `room` more, with zeros. It compiles far sooner than NumPy's
    `concatenate`."""
    longer = np.zeros(2 * len(records) + room, records.dtype)
    for i in range(len(records)):
        longer[i] = records[i]
    return longer

"""Growing and joining arrays of records."""

from collections.abc import Sequence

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


def joined(parts: Sequence[Records]) -> Records:
    """Records of one type, end to end. NumPy's `concatenate` would copy them field by field."""
    kind = parts[0].dtype
    return np.concatenate([part.view(f"V{kind.itemsize}") for part in parts]).view(kind)

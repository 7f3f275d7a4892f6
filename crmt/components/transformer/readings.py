"""What a fine-tuned encoder's heads say of each token, for one set."""

from collections.abc import Callable

import numpy as np

from crmt.jit.types import Records
from crmt.text.batch import Batch

READING = np.dtype(
    [
        ("tags", "f4", (4,)),  # the probabilities of `tags.TAGS`
        ("iobes", "f4", (5,)),  # and of `iobes.TAGS`
        ("concept", "u8"),  # the key of the likeliest id, or 0 where none is likely at all
        ("concept_probability", "f4"),
        ("nil_probability", "f4"),
    ]
)

Head = Callable[[Batch], Records]
"""Gives a READING for each token of a batch."""

FOLDS = 3
"""In training, document n is read by an encoder that did not see fold n % FOLDS."""

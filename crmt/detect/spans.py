"""What a detector learns from, and what it hands to a linker."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from crmt.document import Document
from crmt.ontology.index import Index
from crmt.ontology.memory import Lexicons
from crmt.text.batch import Batch

# Tokens of a batch that may be a mention, sorted by start and then end. They may overlap.
SPAN = np.dtype([("start", "i4"), ("end", "i4"), ("probability", "f4")])


@dataclass(frozen=True)
class Lesson:
    """The training material of one set."""

    documents: Sequence[Document]
    """With their gold mentions."""
    batch: Batch
    index: Index
    lexicons: Lexicons
    similarity: Callable[[str, str], float]
    """How near two concepts are, from 0 to 1."""

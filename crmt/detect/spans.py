"""What a detector learns from, and what it hands to a linker."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np

from crmt.document import Document
from crmt.kernels import Array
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


class Detector(Protocol):
    @classmethod
    def fit(cls, lesson: Lesson, settings: Any, seed: int) -> tuple[Self, Array]:
        """The detector, and the spans of the lesson's batch as it would find them in new text."""

    def predict(self, batch: Batch, lexicons: Lexicons) -> Array:
        """SPAN records."""

    def save(self, folder: Path) -> None: ...

    @classmethod
    def load(cls, folder: Path) -> Self: ...

"""What takes the place of a detector and a linker together."""

from pathlib import Path
from typing import Any, Protocol, Self

from crmt.detect.spans import Lesson
from crmt.link.linker import Chosen
from crmt.ontology.index import Index
from crmt.ontology.memory import Lexicons
from crmt.text.batch import Batch
from crmt.workshop import Workshop


class Tagger(Protocol):
    """The class also has `load(folder, settings, index)`, with the `head` too if it reads an
    encoder. That index may be of a newer release than the tagger was trained on."""

    @classmethod
    def fit(cls, lesson: Lesson, settings: Any, workshop: Workshop) -> Self: ...

    def tag(
        self, batch: Batch, index: Index, lexicons: Lexicons, min_score: float | None
    ) -> Chosen:
        """The batch's mentions."""

    def save(self, folder: Path) -> None: ...

"""What a stage does."""

from typing import NamedTuple, Protocol

from crmt.components.spans import LinkedSpans
from crmt.ontology.index import Index
from crmt.text.batch import Batch


class Tagged(NamedTuple):
    """One set's mentions in a batch, and the index that their concepts are numbers of."""

    index: Index  # type: ignore[assignment]
    mentions: LinkedSpans


class Stage(Protocol):
    def __call__(self, batch: Batch, sets: dict[str, Tagged]) -> dict[str, Tagged]:
        """The sets with their mentions added to, dropped or changed."""

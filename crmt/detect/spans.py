"""What a detector learns from, and what it hands to a linker."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np

from crmt.detect.readings import Head
from crmt.document import Document, Mention
from crmt.kernels import Array
from crmt.ontology.index import Index
from crmt.ontology.memory import Lexicons, build_memory
from crmt.text.batch import Batch
from crmt.workshop import Workshop, fingerprint

# Tokens of a batch that may be a mention, less those in the gap. A span with no gap has it empty,
# at `end`. Spans are sorted by start and then end, and may overlap.
SPAN = np.dtype(
    [("start", "i4"), ("gap_start", "i4"), ("gap_end", "i4"), ("end", "i4"), ("probability", "f4")]
)


def whole_spans(starts: Array, ends: Array, probabilities: Array | float = 1.0) -> Array:
    spans = np.empty(len(starts), SPAN)
    spans["start"], spans["probability"] = starts, probabilities
    spans["gap_start"] = spans["gap_end"] = spans["end"] = ends
    return spans


def gold_spans(batch: Batch, documents: Sequence[Document]) -> tuple[Array, list[str]]:
    """The spans of the documents' mentions, and their concepts."""
    spans, mentions = mention_spans(batch, documents)
    return spans, [mention.concept for mention in mentions]


def mention_spans(batch: Batch, documents: Sequence[Document]) -> tuple[Array, list[Mention]]:
    """The mentions as spans, and in that order. Of three or more pieces, the outer two stay."""
    rows = []
    for number, document in enumerate(documents):
        for mention in document.mentions:
            start, gap_start = batch.token_range(number, mention.spans[0])
            gap_end, end = batch.token_range(number, mention.spans[-1])
            if not start < gap_start < gap_end < end:
                gap_start = gap_end = end
            if start < end:
                rows.append((start, end, gap_start, gap_end, mention))
    rows.sort(key=lambda row: (*row[:4], row[4].concept))
    spans = np.array([(start, a, b, end, 1) for start, end, a, b, _ in rows], SPAN)
    return spans, [row[-1] for row in rows]


def corpus_fingerprint(documents: Sequence[Document]) -> str:
    return fingerprint(
        [(each.text, [(m.spans, m.concept) for m in each.mentions]) for each in documents]
    )


@dataclass(frozen=True)
class Lesson:
    """The training material of one set."""

    name: str
    documents: Sequence[Document]
    """With their gold mentions."""
    batch: Batch
    index: Index
    lexicons: Lexicons
    treebank: tuple[Path, ...] = ()
    """The documents' CoNLL-U files, where the corpus has them."""
    head: Head | None = None
    """In a recipe with an encoder: the batch, as read by encoders that did not see it."""

    @classmethod
    def of(cls, name: str, documents: Sequence[Document], index: Index) -> Self:
        lexicons = Lexicons(index.names, build_memory(documents, index), cross_fit=True)
        return cls(name, documents, Batch([each.text for each in documents]), index, lexicons)

    def only(self, documents: Sequence[Document]) -> Self:
        return replace(self.of(self.name, documents, self.index), treebank=self.treebank)

    @cached_property
    def corpus_fingerprint(self) -> str:
        return corpus_fingerprint(self.documents)

    @cached_property
    def ontology_fingerprint(self) -> str:
        digest = hashlib.sha256()
        for column in (self.index.traits["key"], self.index.names.entries["key"]):
            digest.update(column.tobytes())
        digest.update(self.index.names.entries["concept"].tobytes())
        return digest.hexdigest()


class Detector(Protocol):
    """The class also has `load(folder, settings)`, with the `head` too if it reads an encoder."""

    @classmethod
    def fit(cls, lesson: Lesson, settings: Any, workshop: Workshop) -> Self: ...

    def predict(self, batch: Batch, lexicons: Lexicons) -> Array:
        """SPAN records."""

    def save(self, folder: Path) -> None:
        """Into a flat folder that the linker's files share."""

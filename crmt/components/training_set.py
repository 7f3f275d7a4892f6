"""One set's training documents, tokenised, with the lexicons to look their names up in."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from crmt.components.transformer.readings import Head
from crmt.document import Document
from crmt.jit.types import Records
from crmt.ontology.index import Index
from crmt.ontology.memory import Lexicons, build_memory
from crmt.sets import SetRules
from crmt.storage.checksums import fingerprint
from crmt.text.batch import Batch


def corpus_fingerprint(documents: Sequence[Document]) -> str:
    return fingerprint(
        [(each.text, [(m.spans, m.concept) for m in each.mentions]) for each in documents]
    )


@dataclass(frozen=True)
class TrainingSet:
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
    detected: Records | None = None
    """For a linker that `learns_from_detector`: spans from detectors blind to their text."""
    rules: SetRules = field(default_factory=SetRules)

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


Gold = Mapping[str, Sequence[Document]]
"""The same texts for each set, with that set's mentions."""

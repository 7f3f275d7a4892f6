"""A set's vocabulary: its files, and the rules that choose its concepts among their classes."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from crmt.ontology.index import Index
from crmt.ontology.reading import read_ontology
from crmt.ontology.selection import Selection
from crmt.ontology.terms import Ontology
from crmt.storage.checksums import fingerprint, sha256_of


class Release(NamedTuple):
    version: str
    checksum: str


@dataclass(frozen=True)
class Vocabulary:
    """Small and picklable: each method reads the files anew."""

    files: tuple[Path, ...]
    selection: Selection = field(default_factory=Selection)
    encoding: str | None = None

    @property
    def size(self) -> int:
        return sum(file.stat().st_size for file in self.files)

    @property
    def checksum(self) -> str:
        return _joined([sha256_of(file) for file in self.files])

    def read(self) -> Ontology:
        """All the files' classes. Of two with one id, the earlier file's counts."""
        first, *others = parts = [read_ontology(file, self.encoding) for file in self.files]
        for other in others:
            first.terms.update({id: t for id, t in other.terms.items() if id not in first.terms})
        return Ontology(
            first.terms,
            version=", ".join(dict.fromkeys(part.version for part in parts if part.version)),
            checksum=_joined([part.checksum for part in parts]),
            prefixes=tuple(dict.fromkeys(name for part in parts for name in part.prefixes)),
        )

    def concepts(self) -> Ontology:
        """The classes that the set uses."""
        return self.selection.apply(self.read())

    def index(self) -> tuple[Index, Release]:
        concepts = self.concepts()
        return Index.build(concepts), Release(concepts.version, concepts.checksum)


def _joined(checksums: list[str]) -> str:
    return checksums[0] if len(checksums) == 1 else fingerprint(checksums)

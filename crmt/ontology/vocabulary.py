"""A set's vocabulary: its files, and the rules that choose its concepts among their classes."""

import logging
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from crmt.ids import prefix
from crmt.ontology.index import Index, tabulate
from crmt.ontology.lexicon import build_lexicon
from crmt.ontology.reading import read_ontology
from crmt.ontology.selection import Selection
from crmt.ontology.terms import Ontology
from crmt.storage.checksums import fingerprint, sha256_of

logger = logging.getLogger(__name__)


class Release(NamedTuple):
    version: str
    checksum: str


@dataclass(frozen=True)
class Vocabulary:
    """Small and picklable: each method reads the files anew."""

    files: tuple[Path, ...]
    selection: Selection = field(default_factory=Selection)
    encoding: str | None = None
    columns: tuple[tuple[str, str], ...] = ()
    """For a table, (role, header) of the columns that have unusual headers."""

    @property
    def size(self) -> int:
        return sum(file.stat().st_size for file in self.files)

    @property
    def checksum(self) -> str:
        return _joined([sha256_of(file) for file in self.files], self.columns)

    def read(self) -> Ontology:
        """All the files' classes. Of two with one id, the earlier file's counts."""
        first, *others = parts = [
            read_ontology(file, self.encoding, dict(self.columns)) for file in self.files
        ]
        for other in others:
            first.terms.update({id: t for id, t in other.terms.items() if id not in first.terms})
        return Ontology(
            first.terms,
            version=", ".join(dict.fromkeys(part.version for part in parts if part.version)),
            checksum=_joined([part.checksum for part in parts], self.columns),
            prefixes=tuple(dict.fromkeys(name for part in parts for name in part.prefixes)),
        )

    def concepts(self) -> Ontology:
        """The classes that the set uses."""
        ontology = self.read()
        concepts = self.selection.apply(ontology)
        if not self.selection.prefixes:
            _warn_of_imports(ontology, concepts)
        return concepts

    def index(self) -> tuple[Index, Release]:
        ontology = self.concepts()
        release = Release(ontology.version, ontology.checksum)
        concepts, texts, names = tabulate(ontology, self.selection)
        # Millions of terms should not stay in memory while their names are indexed.
        del ontology
        return Index.of(concepts, build_lexicon(texts, names)), release


def _warn_of_imports(ontology: Ontology, concepts: Ontology) -> None:
    own = set(map(prefix, concepts.terms))
    current = (prefix(id) for id, term in ontology.terms.items() if term.name and not term.obsolete)
    if others := Counter(name for name in current if name not in own):
        logger.warning(
            "%s classes are left out as imports from other ontologies (%s). To use them too, give "
            "`crmt ontology add` --prefixes with those that you want, or --prefixes all.",
            f"{others.total():,}",
            ", ".join(f"{name}: {count:,}" for name, count in others.most_common(8)),
        )


def _joined(checksums: list[str], columns: tuple[tuple[str, str], ...]) -> str:
    checksums = [*checksums, *map("=".join, columns)]
    return checksums[0] if len(checksums) == 1 else fingerprint(checksums)

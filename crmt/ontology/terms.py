"""An ontology in memory, whatever file it came from."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, NamedTuple

Scope = Literal["EXACT", "NARROW", "BROAD", "RELATED"]


class Synonym(NamedTuple):
    text: str
    scope: Scope = "EXACT"
    kind: str = ""
    """The ontology's own synonym type, such as `PRO-short-label`."""


@dataclass(slots=True)
class Term:
    id: str
    name: str = ""
    synonyms: tuple[Synonym, ...] = ()
    parents: tuple[str, ...] = ()
    """Targets of `is_a`, and the genus of an `intersection_of`."""
    aliases: tuple[str, ...] = ()
    """Other ids that lead to this term."""
    namespace: str = ""
    obsolete: bool = False
    replaced_by: str = ""
    definition: str = ""
    xrefs: tuple[str, ...] = ()
    """The ids of the same concept in other vocabularies."""
    taxon: str = ""
    """The species that it belongs to, such as `NCBITaxon:9606` for a human gene."""
    category: str = ""
    """A coarse kind that the ranker may learn from, such as a taxon's rank or a gene's type."""


@dataclass(frozen=True)
class Ontology:
    terms: dict[str, Term]
    version: str = ""
    checksum: str = ""
    """SHA-256 of the file that it was read from."""
    prefixes: tuple[str, ...] = ()
    """The id prefixes that the file declares as its own, in any letter case."""


@contextmanager
def collector_paused() -> Iterator[None]:
    """For building a million terms: they hold no cycles, and searching them for some is slow."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()

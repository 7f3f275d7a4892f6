"""A corpus for many trainings and scorings, which spares them from reading the same files."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from threading import Lock

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from crmt.corpora.corpus import Corpus
from crmt.document import Document
from crmt.ids import base_id
from crmt.ontology.selection import Selection
from crmt.ontology.terms import Ontology, Term
from crmt.storage.atomic import atomic_file
from crmt.storage.checksums import sha256_of

_reading = Lock()


@dataclass(frozen=True)
class CachedCorpus:
    """Whoever reads an ontology to train leaves its hierarchy in `folder`, for those who score."""

    corpus: Corpus
    folder: Path

    @property
    def sets(self) -> tuple[str, ...]:
        return self.corpus.sets

    @property
    def default_sets(self) -> tuple[str, ...]:
        return self.corpus.default_sets

    @property
    def training_ids(self) -> tuple[str, ...]:
        return self.corpus.training_ids

    @property
    def test_ids(self) -> tuple[str, ...]:
        return self.corpus.test_ids

    def documents(self, set_name: str, ids: Iterable[str]) -> list[Document]:
        with _reading:
            return list(_documents(self, set_name, tuple(ids)))

    def treebank(self, ids: Iterable[str]) -> tuple[Path, ...]:
        return self.corpus.treebank(ids)

    def selection(self, set_name: str) -> Selection:
        return self.corpus.selection(set_name)

    def ontology_path(self, set_name: str) -> Path:
        return self.corpus.ontology_path(set_name)

    def ontology(self, set_name: str) -> Ontology:
        ontology = self.corpus.ontology(set_name)
        if not (path := self._hierarchy_path(set_name)).is_file():
            parents = pa.array((t.parents for t in ontology.terms.values()), pa.list_(pa.string()))
            with atomic_file(path) as scratch:
                pq.write_table(pa.table({"id": list(ontology.terms), "parents": parents}), scratch)
        return ontology

    def ancestry(self, set_name: str, concepts: Iterable[str]) -> Ontology:
        """As much of the ontology as scoring these concepts needs: they and their ancestors."""
        if not (path := self._hierarchy_path(set_name)).is_file():
            return self.ontology(set_name)
        table = pq.read_table(path)
        terms: dict[str, Term] = {}
        wanted = {spelling for each in concepts for spelling in (each, base_id(each))}
        while wanted:
            rows = table.filter(pc.is_in(table["id"], pa.array(wanted))).to_pylist()
            terms |= {row["id"]: Term(row["id"], parents=tuple(row["parents"])) for row in rows}
            wanted = {parent for row in rows for parent in row["parents"]} - terms.keys()
        return Ontology(terms)

    def _hierarchy_path(self, set_name: str) -> Path:
        return self.folder / f"{sha256_of(self.ontology_path(set_name))[:16]}.parquet"


@cache
def _documents(cached: CachedCorpus, set_name: str, ids: tuple[str, ...]) -> list[Document]:
    return cached.corpus.documents(set_name, ids)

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
from crmt.ontology.terms import Ontology, Term
from crmt.ontology.vocabulary import Vocabulary
from crmt.sets import SetRules
from crmt.storage.atomic import atomic_file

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

    def rules(self, set_name: str) -> SetRules:
        return self.corpus.rules(set_name)

    def vocabulary(self, set_name: str) -> "_CachedVocabulary":
        plain = self.corpus.vocabulary(set_name)
        return _CachedVocabulary(**vars(plain), folder=self.folder)

    def ancestry(self, set_name: str, concepts: Iterable[str]) -> Ontology:
        """As much of the ontology as scoring these concepts needs: they and their ancestors."""
        if not (path := self.vocabulary(set_name).hierarchy_path).is_file():
            return self.vocabulary(set_name).read()
        table = pq.read_table(path)
        terms: dict[str, Term] = {}
        wanted = {spelling for each in concepts for spelling in (each, base_id(each))}
        while wanted:
            rows = table.filter(pc.is_in(table["id"], pa.array(wanted))).to_pylist()
            terms |= {row["id"]: Term(row["id"], parents=tuple(row["parents"])) for row in rows}
            wanted = {parent for row in rows for parent in row["parents"]} - terms.keys()
        return Ontology(terms)


@dataclass(frozen=True)
class _CachedVocabulary(Vocabulary):
    folder: Path = Path()

    @property
    def hierarchy_path(self) -> Path:
        return self.folder / f"{self.checksum[:16]}.parquet"

    def read(self) -> Ontology:
        ontology = super().read()
        if not (path := self.hierarchy_path).is_file():
            parents = pa.array((t.parents for t in ontology.terms.values()), pa.list_(pa.string()))
            with atomic_file(path) as scratch:
                pq.write_table(pa.table({"id": list(ontology.terms), "parents": parents}), scratch)
        return ontology


@cache
def _documents(cached: CachedCorpus, set_name: str, ids: tuple[str, ...]) -> list[Document]:
    return cached.corpus.documents(set_name, ids)

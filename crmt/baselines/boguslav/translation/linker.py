"""The translation linker: a network spells out each span's concept, a character at a time."""

import json
import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
from filelock import FileLock

from crmt.baselines.boguslav.concept_mapper import span_texts
from crmt.baselines.boguslav.translation.names import (
    Names,
    column,
    digest_of,
    id_targets,
    name_targets,
    plain,
    shortened,
)
from crmt.baselines.boguslav.translation.network import build_network
from crmt.baselines.boguslav.translation.pairs import TrainingPairs, to_ids, to_names
from crmt.baselines.boguslav.translation.search import Answer, Search
from crmt.baselines.boguslav.translation.settings import TranslationSettings
from crmt.baselines.boguslav.translation.strings import Alphabet
from crmt.baselines.boguslav.translation.training import learn
from crmt.baselines.boguslav.translation.trie import Trie
from crmt.components.context import TrainingContext
from crmt.components.neural.devices import best_device
from crmt.components.neural.weights import load_weights, save_weights
from crmt.components.selection import firm_spans
from crmt.components.spans import LinkedSpans
from crmt.components.stored import StoredPart
from crmt.components.training_set import TrainingSet
from crmt.document import GAP
from crmt.errors import CrmtError
from crmt.jit.types import Records
from crmt.ontology.index import Index
from crmt.ontology.memory import Lexicons
from crmt.storage.atomic import atomic_file
from crmt.text.batch import Batch

logger = logging.getLogger(__name__)

_FORMAT = 1
_RECORD_FILE = "translation.json"
_WEIGHTS_FILE = "translation.safetensors"
_MOST_REMEMBERED = 100_000


@dataclass(frozen=True)
class Translation:
    search: Search
    settings: TranslationSettings
    counts: Mapping[str, int]
    """How often training mentioned each concept, which decides who gets a shared name."""
    ontology: str
    """A digest of the index whose concept numbers the trie holds."""
    _answers: dict[str, Answer] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def fit(
        cls, data: TrainingSet, settings: TranslationSettings, context: TrainingContext
    ) -> Self:
        digest = digest_of(data.index)
        ingredients = (data.corpus_fingerprint, digest, settings.for_training(), _FORMAT)
        folder = context.folder("translation", *ingredients)
        # Another recipe may be training the same model at this moment.
        with FileLock(folder / "lock"):
            if (folder / _RECORD_FILE).is_file():
                logger.info("%s: the translation model is already trained", data.name)
                return cls.load(StoredPart(folder, data.index), settings)
            counts = Counter(each.concept for one in data.documents for each in one.mentions)
            pairs, trie = _prepare(data, settings, counts)
            with learn(data.name, pairs, trie, settings, context.seed, folder) as search:
                linker = cls(search, settings, counts, digest)
                linker.save(folder)
            return linker

    def link(
        self,
        batch: Batch,
        spans: Records,
        index: Index,
        lexicons: Lexicons,
        min_score: float | None,
    ) -> LinkedSpans:
        spans = firm_spans(batch, spans)
        answers = self._translate(batch, spans)
        concepts = np.array([answer.concept for answer in answers], np.int32)
        scores = np.array([answer.probability for answer in answers])
        if min_score is None:
            concepts[scores < self.settings.threshold] = -1
        return LinkedSpans.at(spans, concepts, scores * spans["probability"], min_score)

    def identify(self, batch: Batch, spans: Records, index: Index, lexicons: Lexicons) -> list[str]:
        """Each span's id, or the raw output where free decoding spelled no known concept."""
        ids = index.concepts["id"]
        return [
            ids[answer.concept].as_py() if answer.concept >= 0 else answer.text
            for answer in self._translate(batch, spans)
        ]

    def save(self, folder: Path) -> None:
        save_weights(folder / _WEIGHTS_FILE, self.search.network)
        self.search.trie.save(folder)
        record = {
            "format": _FORMAT,
            "alphabet": self.search.alphabet.letters,
            "ontology": self.ontology,
            "counts": self.counts,
        }
        # Last, since it says that the rest is whole.
        with atomic_file(folder / _RECORD_FILE) as scratch:
            scratch.write_text(json.dumps(record, sort_keys=True), encoding="utf-8")

    @classmethod
    def load(cls, part: StoredPart, settings: TranslationSettings) -> Self:
        """The stored linker, with a new trie if the ontology has changed."""
        record = json.loads((part.folder / _RECORD_FILE).read_text(encoding="utf-8"))
        if record["format"] != _FORMAT:
            raise CrmtError(
                f"{part.folder}: this translation model is of format {record['format']}, and this "
                f"crmt reads format {_FORMAT}. Upgrade crmt, or train the model again."
            )
        alphabet, counts = Alphabet(record["alphabet"]), record["counts"]
        digest = digest_of(part.index)
        network = build_network(settings, len(alphabet))
        load_weights(part.folder / _WEIGHTS_FILE, network)
        if digest == record["ontology"]:
            trie = Trie.load(part.folder)
        elif settings.target == "id":
            trie = Trie.build(*id_targets(part.index))
        else:
            trie = Trie.build(*name_targets(part.index, Names.of(part.index).plain(), counts))
        network = network.to(best_device()).eval()
        search = Search(network, alphabet, trie, settings.beam, settings.constrained)
        return cls(search, settings, counts, digest)

    def _translate(self, batch: Batch, spans: Records) -> list[Answer]:
        """Each distinct mention is decoded once, and remembered for later batches."""
        if not len(spans):
            return []
        sources = _as_sources(column(span_texts(batch, spans, GAP)), self.settings).to_pylist()
        known = {source: self._answers.pop(source, None) for source in dict.fromkeys(sources)}
        new = [source for source, answer in known.items() if answer is None]
        answers = {source: answer for source, answer in known.items() if answer}
        answers.update(zip(new, self.search.translate(new), strict=True))
        # Put back last, so that those unused for longest are the first to go.
        self._answers.update(answers)
        for source in list(islice(self._answers, max(0, len(self._answers) - _MOST_REMEMBERED))):
            del self._answers[source]
        return [answers[source] for source in sources]


def _prepare(
    data: TrainingSet, settings: TranslationSettings, counts: Mapping[str, int]
) -> tuple[TrainingPairs, Trie]:
    index, known = data.index, Names.mentioned(data.documents, data.index)
    mentions = known._replace(texts=_as_sources(known.texts, settings))
    if settings.target == "id":
        targets = id_targets(index)
        return to_ids(mentions, Names.of(index), targets.texts), Trie.build(*targets)
    names = Names.of(index).plain()
    targets = name_targets(index, names, counts)
    return to_names(mentions, names, targets), Trie.build(*targets)


def _as_sources(texts: pa.Array, settings: TranslationSettings) -> pa.Array:
    return plain(texts) if settings.target == "name" else shortened(texts)

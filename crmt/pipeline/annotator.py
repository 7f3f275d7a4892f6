"""The one annotator behind the command line, the batch job and the server."""

import hashlib
import json
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from crmt.document import Document, Mention
from crmt.errors import CrmtError
from crmt.ontology.ids import to_curie
from crmt.ontology.index import Concept, Index
from crmt.ontology.memory import remembered_concepts
from crmt.pipeline.explain import Explanation, rivals_of
from crmt.pipeline.manifest import SetEntry, read_manifest
from crmt.pipeline.mentions import MENTION_SCHEMA, mention_table, mentions_in
from crmt.pipeline.model_folder import STARTER, checked_part, locate
from crmt.pipeline.recogniser import Recogniser
from crmt.pipeline.windows import Window, batches, windows
from crmt.sets import SetChoice, choose_sets
from crmt.text.batch import Batch

__all__ = ["MENTION_SCHEMA", "Annotator", "load"]

logger = logging.getLogger(__name__)


def load(
    path: str | Path | None = None, *, sets: SetChoice = None, min_score: float | None = None
) -> "Annotator":
    """Load a model folder or s3:// URI; by default, the starter model inside the package.

    `sets` limits the annotator to some of the model's sets. `min_score` takes the place of each
    set's own threshold.
    """
    if min_score is not None and not 0 <= min_score <= 1:
        raise CrmtError(f"min_score is {min_score}, but scores lie between 0 and 1.")
    folder = locate(path)
    manifest = read_manifest(folder)
    owner = "the starter model" if folder == STARTER else f"the model {path}"
    entries = {
        name: manifest.sets[name] for name in choose_sets(sets, list(manifest.sets), owner=owner)
    }
    if folder == STARTER:
        logger.info(
            "using the starter model, which knows only the concepts of CRAFT's training articles; "
            "see `crmt train --help` for the full one"
        )
    recognisers = {name: _load_set(folder, entry) for name, entry in entries.items()}
    return Annotator(recognisers, entries, min_score)


def _load_set(model: Path, entry: SetEntry) -> Recogniser:
    index = Index.load(checked_part(model, entry.ontology))
    return Recogniser.load(checked_part(model, entry.learned), index, entry.learned.recipe)


class Annotator:
    """Finds and links concept mentions. `crmt.load` makes one."""

    def __init__(
        self,
        recognisers: Mapping[str, Recogniser],
        entries: Mapping[str, SetEntry],
        min_score: float | None = None,
    ) -> None:
        self._recognisers = recognisers
        self._entries = entries
        self._min_score = min_score

    @property
    def sets(self) -> tuple[str, ...]:
        return tuple(self._recognisers)

    @property
    def fingerprint(self) -> str:
        """The same for two annotators only if they hold the same data and settings."""
        parts = {name: [e.learned.files, e.ontology.files] for name, e in self._entries.items()}
        return hashlib.sha256(json.dumps([parts, self._min_score]).encode()).hexdigest()

    def with_min_score(self, min_score: float) -> "Annotator":
        """An annotator with another threshold, which shares this one's loaded sets."""
        return Annotator(self._recognisers, self._entries, min_score)

    def annotate(self, text: str | Document) -> Document:
        """The text as a document, with its mentions in text order."""
        return next(self.annotate_many([text]))

    def annotate_many(self, documents: Iterable[Document | str]) -> Iterator[Document]:
        """Annotate lazily, in order. A bare text gets its position, from "0", as its id."""
        if isinstance(documents, str):
            raise TypeError("annotate_many takes several texts; for one, call annotate")
        return self._annotate_documents(map(_as_document, enumerate(documents)))

    def _annotate_documents(self, documents: Iterable[Document]) -> Iterator[Document]:
        for group in batches(documents, lambda document: len(document.text)):
            mentions: list[list[Mention]] = [[] for _ in group]
            for number, mention in mentions_in(self.annotate_table([d.text for d in group])):
                mentions[number].append(mention)
            for document, own in zip(group, mentions, strict=True):
                yield replace(document, mentions=tuple(own))

    def annotate_table(self, texts: Sequence[str]) -> pa.Table:
        """The mentions as an Arrow table, whose `document` column counts into `texts`."""
        groups = batches(windows(texts), lambda window: len(window.text))
        tables = [self._annotate_windows(group) for group in groups]
        return pa.concat_tables(tables) if tables else MENTION_SCHEMA.empty_table()

    def _annotate_windows(self, group: Sequence[Window]) -> pa.Table:
        batch = Batch([window.text for window in group])
        found = {
            name: (recogniser.index, recogniser.predict(batch, self._min_score).chosen())
            for name, recogniser in self._recognisers.items()
        }
        return mention_table(batch, found, group)[0]

    def explain(self, text: str) -> list[Explanation]:
        """Each mention, with the concepts that were considered for it and the evidence."""
        return [each for window in windows([text]) for each in self._explain_window(window)]

    def _explain_window(self, window: Window) -> list[Explanation]:
        batch = Batch([window.text])
        found, rivals = {}, []
        for name, recogniser in self._recognisers.items():
            links = recogniser.predict(batch, self._min_score)
            found[name] = (recogniser.index, links.chosen())
            rivals += [rivals_of(each, links, recogniser.index) for each in links.winners.tolist()]
        table, order = mention_table(batch, found, [window])
        rows = zip(mentions_in(table), order.tolist(), strict=True)
        return [Explanation(mention, rivals[number]) for (_, mention), number in rows]

    def concept(self, concept_id: str) -> Concept | None:
        """The concept with this id, former id or IRI, in the first set that has it."""
        for name, recogniser in self._recognisers.items():
            number = recogniser.index.number_of(to_curie(concept_id))
            if number >= 0:
                return recogniser.index.concept(number, name)
        return None

    def search(self, name: str, *, limit: int = 10) -> list[Concept]:
        """The concepts that have this name, a variant of it, or one word more; nearest first."""
        hits = [
            (distance, set_name, number)
            for set_name, recogniser in self._recognisers.items()
            for distance, number in recogniser.index.search(name)
        ]
        nearest = sorted(hits, key=lambda hit: hit[0])[:limit]
        return [self._recognisers[s].index.concept(number, s) for _, s, number in nearest]

    def concept_table(self, set_name: str) -> pa.Table:
        concepts = self._recognisers[set_name].index.concepts
        return pa.Table.from_batches([concepts.select(["id", "label", "parents"])])

    def training_concepts(self, set_name: str) -> frozenset[str]:
        recogniser = self._recognisers[set_name]
        return remembered_concepts(recogniser.lexicons.memory, recogniser.index)

    def training_documents(self, set_name: str) -> tuple[str, ...]:
        return self._entries[set_name].learned.documents


def _as_document(numbered: tuple[int, Document | str]) -> Document:
    number, item = numbered
    if isinstance(item, str):
        return Document(str(number), item)
    if not isinstance(item, Document):
        raise TypeError(f"item {number} is a {type(item).__name__}, not a str or a Document")
    return item

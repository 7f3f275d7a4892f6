"""The one annotator behind the command line, the batch job and the server."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain, starmap
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from crmt.components.neural.extra import require_neural
from crmt.components.spans import LinkedSpans, mention_spans
from crmt.components.transformer.readings import Head
from crmt.document import Document, Mention
from crmt.errors import CrmtError
from crmt.model.folder import STARTER, checked_part, locate
from crmt.model.legacy import mends_text
from crmt.model.manifest import SetEntry, read_manifest
from crmt.ontology.finding import Finder
from crmt.ontology.index import Concept, Index
from crmt.ontology.memory import remembered_concepts
from crmt.pipeline.allocator import keep_freed_memory
from crmt.pipeline.detect_and_link import DetectAndLink
from crmt.pipeline.explain import Blocked, Explanation, weigh, with_overrides
from crmt.pipeline.finish import Finish, MappingsSource, MinScore, OverridesSource, scores_by_set
from crmt.pipeline.loading import load_set
from crmt.pipeline.mentions import MENTION_SCHEMA, mention_table, mentions_in, with_mentions
from crmt.pipeline.recogniser import Recogniser
from crmt.pipeline.threads import map_ahead
from crmt.pipeline.windows import Window, batches, windows
from crmt.sets import SetChoice, choose_sets, in_reading_order
from crmt.stages.stage import Tagged
from crmt.storage.checksums import fingerprint
from crmt.text.batch import Batch

if TYPE_CHECKING:
    import pandas as pd

    from crmt.pipeline.grounding.grounder import Grounder, Grounding

__all__ = ["MENTION_SCHEMA", "Annotator", "load"]

logger = logging.getLogger(__name__)


def load(
    path: str | Path | None = None,
    *,
    sets: SetChoice = None,
    min_score: MinScore = None,
    overrides: OverridesSource = None,
    negation: bool = False,
    map_to: str | None = None,
    mappings: MappingsSource = None,
) -> "Annotator":
    """Load a model folder or s3:// URI; by default that in CRMT_MODEL, or else the starter.

    `sets` limits the annotator to some of the model's sets. `min_score` takes the place of each
    set's own threshold. `overrides` is a file of rules that block and link. With `negation`,
    mentions say whether they are negated. With `map_to` they have their ids of that prefix, from
    cross-references or from the SSSOM file `mappings`.
    """
    folder = locate(path)
    manifest = read_manifest(folder)
    owner = "the starter model" if folder == STARTER else f"the model {path or folder}"
    chosen = choose_sets(sets, list(manifest.sets), owner=owner)
    scores = scores_by_set(min_score, list(manifest.sets), owner=owner)
    if isinstance(min_score, Mapping):
        min_score = {name: scores[name] for name in chosen if name in scores}
    reads = {name: entry.learned.reads for name, entry in manifest.sets.items()}
    entries = {name: manifest.sets[name] for name in in_reading_order(chosen, reads)}
    if folder == STARTER:
        logger.info(
            "using the starter model, which knows only the concepts met in training; "
            "`crmt build` gives the whole one"
        )
    if any(entry.learned.recipe.is_neural for entry in entries.values()):
        require_neural(owner)
    heads = _load_heads(folder, entries)
    recognisers = {
        name: load_set(partial(checked_part, folder), entries[name], heads.get(name))
        for name in entries
    }

    def other_sets() -> dict[str, Index]:
        others = {name: entry for name, entry in manifest.sets.items() if name not in chosen}
        return {name: Index.load(checked_part(folder, e.ontology)) for name, e in others.items()}

    mends = mends_text(entry.learned.part_version for entry in manifest.sets.values())
    indexes = {name: recognisers[name].index for name in chosen}
    finish = Finish.of(indexes, other_sets, overrides, negation, map_to, mappings)
    return Annotator(chosen, recognisers, entries, min_score, finish, mends)


def _load_heads(model: Path, entries: Mapping[str, SetEntry]) -> dict[str, Head]:
    """An encoder is loaded once, for all the sets that share it."""
    heads: dict[str, Head] = {}
    for name, entry in entries.items():
        if entry.encoder and name not in heads:
            from crmt.components.transformer.reader import Reader

            sharers = [other for other in entries if entries[other].encoder == entry.encoder]
            reader = Reader(checked_part(model, entry.encoder), sharers)
            heads.update(zip(sharers, reader.heads(), strict=True))
    return heads


@dataclass(frozen=True, eq=False, repr=False)
class Annotator:
    """Finds and links concept mentions. `crmt.load` makes one."""

    sets: tuple[str, ...]
    _recognisers: Mapping[str, Recogniser]
    """Of `sets` and of those that they read, in the order in which they run."""
    _entries: Mapping[str, SetEntry]
    _min_score: MinScore = None
    _finish: Finish = field(default_factory=Finish)
    _mends: bool = True

    @property
    def fingerprint(self) -> str:
        """The same for two annotators only if they hold the same data and settings."""
        parts = {name: [part.files for part in e.parts] for name, e in self._entries.items()}
        # Settings that are read at annotation, such as a beam's width, are in no part's files.
        # Only the stored ones count, or a release that adds one would orphan batch output.
        recipes = [e.learned.recipe.model_dump(exclude_unset=True) for e in self._entries.values()]
        only_read = [name for name in parts if name not in self.sets]
        further = (*only_read, *self._finish.fingerprints, *["mended"] * self._mends)
        return fingerprint(list(parts.items()), recipes, self._min_score, *further)

    @property
    def schema(self) -> pa.Schema:
        """That of `annotate_table`, with the columns that negation and mapping add."""
        return pa.schema([*MENTION_SCHEMA, *self._finish.fields])

    @property
    def is_neural(self) -> bool:
        return any(entry.learned.recipe.is_neural for entry in self._entries.values())

    @property
    def is_thread_safe(self) -> bool:
        """Whether several threads may annotate with it at once."""
        return all(entry.learned.recipe.is_thread_safe for entry in self._entries.values())

    def with_min_score(self, min_score: float) -> "Annotator":
        """An annotator with another threshold, which shares this one's loaded sets."""
        return replace(self, _min_score=min_score)

    def annotate(self, text: str | Document) -> Document:
        """The text as a document, with its mentions in text order."""
        return next(self.annotate_many([text]))

    def annotate_many(
        self, documents: Iterable[Document | str], *, threads: int = 1
    ) -> Iterator[Document]:
        """Annotate lazily, in order. A bare text gets its position, from "0", as its id."""
        _require_several(documents, "annotate_many")
        annotated = self.annotate_batches(documents, threads=threads)
        return chain.from_iterable(starmap(with_mentions, annotated))

    def annotate_batches(
        self, documents: Iterable[Document | str], *, threads: int = 1
    ) -> Iterator[tuple[list[Document], pa.Table]]:
        """The same with no object for a mention: each batch, and its `annotate_table`.

        A recipe that cannot share its work among threads uses one.
        """
        _require_several(documents, "annotate_batches")
        groups = batches(map(_as_document, enumerate(documents)), lambda each: len(each.text))
        return map_ahead(
            lambda group: (group, self.annotate_table([each.text for each in group])),
            groups,
            threads if self.is_thread_safe else 1,
        )

    def annotate_table(self, texts: Sequence[str]) -> pa.Table:
        """The mentions as an Arrow table, whose `document` column counts into `texts`."""
        _require_several(texts, "annotate_table")
        keep_freed_memory()
        groups = batches(windows(texts), lambda window: len(window.text))
        tables = [self._annotate_windows(group) for group in groups]
        return pa.concat_tables(tables) if tables else self.schema.empty_table()

    def annotate_frame(
        self, data: "pd.DataFrame | pd.Series", column: str | list[str] | None = None
    ) -> "pd.DataFrame":
        """A row for each mention, under the index of its text. Missing values have none."""
        from crmt.pipeline.frames import annotate_frame  # pandas is slow to import

        return annotate_frame(data, column, self.annotate_table)

    def _least(self, set_name: str) -> float | None:
        given = self._min_score
        return given.get(set_name) if isinstance(given, Mapping) else given

    def _annotate_windows(self, group: Sequence[Window]) -> pa.Table:
        batch = Batch([window.text for window in group], mended=self._mends)
        marked, tagged = self._tag_read_sets(batch), {}
        for name, recogniser in self._shown().items():
            least = self._least(name)
            found = marked.get(name) if least is None else None
            tagged[name] = Tagged(recogniser.index, found or recogniser.predict(batch, least))
        return self._finish.table(batch, tagged, group)

    def _shown(self) -> dict[str, Recogniser]:
        return {name: self._recognisers[name] for name in self.sets}

    def _tag_read_sets(self, batch: Batch) -> dict[str, LinkedSpans]:
        """A set that others read has its own threshold for them, whatever `min_score` is."""
        read = {name for entry in self._entries.values() for name in entry.learned.reads}
        return {
            name: each.mark(batch, name) for name, each in self._recognisers.items() if name in read
        }

    def explain(self, text: str, *, blocked: bool = False) -> list[Explanation]:
        """Each mention, with the concepts that were considered for it and the reasons.

        With `blocked`, the mentions that an override dropped, in place of those.
        """
        every = [each for window in windows([text]) for each in self._explain_window(window)]
        return [each for each in every if isinstance(each, Blocked) == blocked]

    def _explain_window(self, window: Window) -> list[Explanation]:
        batch = Batch([window.text], mended=self._mends)
        found, rivals = {}, []
        self._tag_read_sets(batch)
        for name, recogniser in self._shown().items():
            chosen, candidates = weigh(recogniser, batch, self._least(name))
            found[name] = Tagged(recogniser.index, chosen)
            rivals += candidates
        table, order = mention_table(batch, found, [window])
        rows = zip(mentions_in(table), order.tolist(), strict=True)
        before = [Explanation(mention, rivals[number]) for (_, mention), number in rows]
        after = [mention for _, mention in mentions_in(self._finish.table(batch, found, [window]))]
        return with_overrides(before, after, self._finish.overrides)

    def ground(self, name: str, context: str | None = None, *, top: int = 5) -> list["Grounding"]:
        """The concepts that a name may mean, best first. `context` is the text that it is from."""
        return next(self.ground_many([name], [context], top=top))

    def ground_many(
        self,
        names: Iterable[str | None],
        contexts: Iterable[str | None] | None = None,
        *,
        top: int = 5,
        sets: SetChoice = None,
    ) -> Iterator[list["Grounding"]]:
        """`ground` for each name, lazily and far quicker. A missing value has no candidates."""
        _require_several(names, "ground_many", one="ground")
        chosen = choose_sets(sets, self.sets, owner="this annotator")
        return self._grounder.ground(names, contexts, chosen, top)

    @cached_property
    def _grounder(self) -> "Grounder":
        from crmt.pipeline.grounding.grounder import Grounder  # scipy is slow to import

        return Grounder(self._shown(), self._tag_read_sets, self._finish)

    def identify(self, set_name: str, documents: Iterable[Document]) -> list[tuple[Mention, str]]:
        """Each gold mention, with the id that the set's linker gives it; "" for no answer."""
        recogniser = self._recognisers[set_name]
        if not isinstance(recogniser.tagger, DetectAndLink):
            raise CrmtError(f"{set_name} has no linker: its recipe tags spans and ids together.")
        linker, answers = recogniser.tagger.linker, []
        for group in batches(documents, lambda document: len(document.text)):
            batch = Batch([document.text for document in group], mended=self._mends)
            spans, mentions = mention_spans(batch, group)
            ids = linker.identify(batch, spans, recogniser.index, recogniser.lexicons)
            answers += list(zip(mentions, ids, strict=True))
        return answers

    def current_id(self, set_name: str, concept_id: str) -> str | None:
        index = self._recognisers[set_name].index
        number = index.number_of(concept_id)
        return index.concepts["id"][number].as_py() if number >= 0 else None

    def has_concept(self, set_name: str, concept_id: str) -> bool:
        return self._recognisers[set_name].index.number_of(concept_id) >= 0

    @cached_property
    def _finders(self) -> dict[str, Finder]:
        return {name: Finder(each.index) for name, each in self._shown().items()}

    def _locate(self, concept_id: str) -> tuple[str, int] | None:
        for find in (Finder.number_of, Finder.referring_to):
            for name, finder in self._finders.items():
                if (number := find(finder, concept_id)) >= 0:
                    return name, number
        return None

    def concept(self, concept_id: str) -> Concept | None:
        """The concept with this id, former id, IRI or cross-reference, in the first set with it."""
        found = self._locate(concept_id)
        return self._recognisers[found[0]].index.concept(found[1], found[0]) if found else None

    def ancestors(self, concept_id: str) -> list[Concept]:
        """All the concepts above this one in its set, the nearest first."""
        return self._relatives(concept_id, upwards=True)

    def descendants(self, concept_id: str) -> list[Concept]:
        """All the concepts below this one in its set, the nearest first."""
        return self._relatives(concept_id, upwards=False)

    def _relatives(self, concept_id: str, *, upwards: bool) -> list[Concept]:
        if not (found := self._locate(concept_id)):
            raise CrmtError(f"the model has no concept {concept_id!r}.")
        name, number = found
        numbers = self._finders[name].relatives(number, upwards=upwards)
        return [self._recognisers[name].index.concept(each, name) for each in numbers]

    def search(self, name: str, *, limit: int = 10) -> list[Concept]:
        """The concepts that have this name, a variant of it, or one word more; nearest first."""
        hits = [
            (distance, set_name, number)
            for set_name, recogniser in self._shown().items()
            for distance, number in recogniser.index.search(name)
        ]
        nearest = sorted(hits, key=lambda hit: hit[0])[:limit]
        return [self._recognisers[s].index.concept(number, s) for _, s, number in nearest]

    def concept_table(self, set_name: str) -> pa.Table:
        concepts = self._recognisers[set_name].index.concepts
        further = [name for name in ("xrefs", "aliases") if name in concepts.schema.names]
        return pa.Table.from_batches([concepts.select(["id", "label", "parents", *further])])

    def training_concepts(self, set_name: str) -> frozenset[str]:
        recogniser = self._recognisers[set_name]
        return remembered_concepts(recogniser.lexicons.memory, recogniser.index)

    def training_documents(self, set_name: str) -> tuple[str, ...]:
        return self._entries[set_name].learned.documents


def _require_several(texts: object, method: str, one: str = "annotate") -> None:
    if isinstance(texts, str):
        raise TypeError(f"{method} takes several texts; for one, call {one}")
    if hasattr(texts, "columns"):
        raise TypeError(f"{method} takes texts; for a DataFrame, call annotate_frame")


def _as_document(numbered: tuple[int, Document | str]) -> Document:
    number, item = numbered
    if isinstance(item, str):
        return Document(str(number), item)
    if not isinstance(item, Document):
        raise TypeError(f"item {number} is a {type(item).__name__}, not a str or a Document")
    return item

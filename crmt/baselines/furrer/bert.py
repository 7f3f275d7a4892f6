"""The transformer systems of Furrer et al.: ids by the id head, by the span head with the
dictionary, or by one where the other has nothing."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, Self, get_args

import numpy as np

from crmt.baselines.furrer.dictionary import Dictionary, DictionarySettings, token_concepts
from crmt.components import iobes
from crmt.components.context import TrainingContext
from crmt.components.iobes import mentions_from_ids
from crmt.components.spans import LinkedSpans, gold_spans
from crmt.components.stored import StoredPart, save_record
from crmt.components.training_set import TrainingSet
from crmt.components.transformer.readings import FOLDS, Head
from crmt.jit.types import Floats, Ints, Records
from crmt.ontology.index import Index
from crmt.ontology.memory import Lexicons
from crmt.settings import ComponentSettings
from crmt.text.batch import Batch

logger = logging.getLogger(__name__)

# Between equals, the first is chosen.
Rule = Literal["ids-first", "spans-first", "ids", "spans"]
_CHOOSING_FOLD = 0


class BertSettings(ComponentSettings):
    name: Literal["bert"]
    merge: Rule | Literal["best"] = "best"
    dictionary: DictionarySettings = DictionarySettings(name="dictionary")

    @property
    def learns_ids(self) -> bool:
        return self.merge != "spans"

    @property
    def held_out_folds(self) -> tuple[int, ...]:
        return (_CHOOSING_FOLD,) if self.merge == "best" else ()


class _Votes(NamedTuple):
    """A concept or -1, and a score, for each token."""

    concepts: Ints
    scores: Floats

    def or_else(self, other: "_Votes") -> "_Votes":
        has_id = self.concepts >= 0
        return _Votes(*(np.where(has_id, *pair) for pair in zip(self, other, strict=True)))


@dataclass(frozen=True)
class Bert:
    head: Head
    rule: Rule
    dictionary: Dictionary

    @classmethod
    def fit(cls, data: TrainingSet, settings: BertSettings, context: TrainingContext) -> Self:
        assert data.head
        rules = get_args(Rule) if settings.merge == "best" else [settings.merge]
        dictionary = Dictionary.fit(data, settings.dictionary, context)
        taggers = [cls(data.head, rule, dictionary) for rule in rules]
        if len(taggers) == 1:
            return taggers[0]
        best = max(taggers, key=lambda tagger: tagger._held_out_f1(data))
        logger.info("%s: the rule %s does best on held-out documents", data.name, best.rule)
        return best

    def tag(
        self, batch: Batch, index: Index, lexicons: Lexicons, min_score: float | None
    ) -> LinkedSpans:
        reading = self.head(batch)
        by_id = _by_id_head(reading, index)
        if self.rule == "ids":
            return mentions_from_ids(batch, *by_id, min_score)
        by_span = self._by_span_head(reading, batch, index)
        votes = {
            "spans": by_span,
            "ids-first": by_id.or_else(by_span),
            "spans-first": by_span.or_else(by_id),
        }
        return mentions_from_ids(batch, *votes[self.rule], min_score)

    def _by_span_head(self, reading: Records, batch: Batch, index: Index) -> _Votes:
        """The dictionary's id where the head sees a mention. A name inside it goes first."""
        in_mention = reading["iobes"].argmax(1) != iobes.OUTSIDE
        names = self.dictionary.matches(batch, index)
        covered = np.append(0, np.cumsum(in_mention))
        starts, ends = names.spans["start"], names.spans["end"]
        is_inside = covered[ends] - covered[starts] == ends - starts
        inside = token_concepts(batch, LinkedSpans(*(column[is_inside] for column in names)))
        concepts = np.where(inside >= 0, inside, token_concepts(batch, names))
        return _Votes(np.where(in_mention, concepts, -1), 1 - reading["iobes"][:, iobes.OUTSIDE])

    def _held_out_f1(self, data: TrainingSet) -> float:
        """The F1 of exact matches, on the documents that the head did not learn from."""
        documents = data.batch.tokens["document"]

        def held_out(spans: Records, concepts: list[int]) -> set[tuple[int, ...]]:
            rows = zip(spans.tolist(), concepts, strict=True)
            return {(*s[:4], c) for s, c in rows if documents[s[0]] % FOLDS == _CHOOSING_FOLD}

        spans, ids = gold_spans(data.batch, data.documents)
        gold = held_out(spans, [data.index.number_of(each) for each in ids])
        chosen = self.tag(data.batch, data.index, data.lexicons, None)
        found = held_out(chosen.spans, chosen.concepts.tolist())
        return 2 * len(gold & found) / max(len(gold) + len(found), 1)

    def save(self, folder: Path) -> None:
        self.dictionary.save(folder)
        save_record(folder, "merge", {"rule": self.rule})

    @classmethod
    def load(cls, part: StoredPart, settings: BertSettings) -> Self:
        assert part.head
        return cls(
            part.head, part.record("merge")["rule"], Dictionary.load(part, settings.dictionary)
        )


def _by_id_head(reading: Records, index: Index) -> _Votes:
    is_id = reading["concept_probability"] > reading["nil_probability"]
    return _Votes(index.numbers_of(reading["concept"] * is_id), reading["concept_probability"])

"""Dictionary lookup, after OGER."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, field_validator

from crmt.baselines.furrer.names import Phrases, look_up, phrases_of
from crmt.baselines.furrer.rules import Rules, default_rules
from crmt.baselines.furrer.wordings import common_wordings, lexicon_of
from crmt.components.context import TrainingContext
from crmt.components.iobes import covered_tokens
from crmt.components.spans import LinkedSpans, whole_spans
from crmt.components.stored import StoredPart, save_record
from crmt.components.training_set import TrainingSet
from crmt.jit.tables import Table
from crmt.jit.types import Ints, Mask, Records
from crmt.ontology.index import Index
from crmt.ontology.lexicon import EXACT
from crmt.ontology.memory import Lexicons
from crmt.sets import value_for
from crmt.settings import ComponentSettings
from crmt.text.batch import Batch
from crmt.text.words import describe_words

# One for each kind of fit. They rank matches; they are not probabilities.
_SCORES = np.array([0.7, 0.8, 0.9, 1.0])


class DictionarySettings(ComponentSettings):
    name: Literal["dictionary"] = "dictionary"
    sets: dict[str, Rules] = Field(default_factory=dict)

    @field_validator("sets", mode="before")
    @classmethod
    def _start_from_defaults(cls, sets: Any) -> Any:
        """A recipe need only name the rules that it changes."""
        if not isinstance(sets, dict):
            return sets
        return {
            name: dict(default_rules(str(name))) | own if isinstance(own, dict) else own
            for name, own in sets.items()
        }

    def rules_of(self, set_name: str) -> Rules:
        return value_for(set_name, self.sets, default_rules(set_name))


@dataclass(frozen=True)
class Dictionary:
    rules: Rules
    wordings: Mapping[str, str] = field(default_factory=dict)
    """Synonyms from the training documents, each with its concept."""

    @classmethod
    def fit(cls, data: TrainingSet, settings: DictionarySettings, context: TrainingContext) -> Self:
        rules = settings.rules_of(data.name)
        least = rules.learn_wordings_of
        return cls(rules, common_wordings(data.documents, least) if least else {})

    def tag(
        self, batch: Batch, index: Index, lexicons: Lexicons, min_score: float | None
    ) -> LinkedSpans:
        spans, concepts, scores = self.matches(batch, index)
        kept = scores >= (min_score or 0)
        if not self.rules.nested:
            kept &= _is_outermost(spans)
        return LinkedSpans(spans[kept], concepts[kept], scores[kept])

    def matches(self, batch: Batch, index: Index) -> LinkedSpans:
        """Every span that is a name, with the concept that fits it best, by start and end."""
        lexicons = [index.names, *([lexicon_of(self.wordings, index)] if self.wordings else [])]
        hits = np.concatenate([self._hits(batch, lexicon) for lexicon in lexicons])
        hits = _best_of_each_span(hits[self.rules.allow(batch, hits)])
        spans = whole_spans(hits["start"], hits["end"])
        return LinkedSpans.at(spans, hits["concept"], _SCORES[hits["fit"]], None)

    def _hits(self, batch: Batch, lexicon: Table) -> Records:
        rules = self.rules
        phrases = _without(phrases_of(batch, lexicon), rules.stop_words)
        hits = look_up(phrases, lexicon, by_stems=rules.stemming)
        if rules.implied:
            keys = phrases.keys.followed_by(describe_words([rules.implied])[:1])
            completed = look_up(phrases._replace(keys=keys), lexicon, by_stems=rules.stemming)
            hits = np.concatenate([hits, completed])
        return hits

    def save(self, folder: Path) -> None:
        save_record(folder, "dictionary", self.rules.model_dump())
        save_record(folder, "wordings", self.wordings)

    @classmethod
    def load(cls, part: StoredPart, settings: DictionarySettings) -> Self:
        return cls(Rules.model_validate(part.record("dictionary")), part.record("wordings"))


def token_concepts(batch: Batch, matches: LinkedSpans) -> Ints:
    """Each token's concept under the longest match over it, or else the earliest; -1 if none."""
    longest_first = np.argsort(matches.spans["start"] - matches.spans["end"], kind="stable")
    tokens, numbers = covered_tokens(matches.spans[longest_first])
    tokens, firsts = np.unique(tokens, return_index=True)
    concepts = np.full(len(batch.tokens), -1, np.int32)
    concepts[tokens] = matches.concepts[longest_first[numbers[firsts]]]
    return concepts


def _without(phrases: Phrases, stop_words: tuple[str, ...]) -> Phrases:
    stopped = describe_words(list(stop_words))["loose"][: len(stop_words)]
    kept = ~np.isin(phrases.keys.loose, stopped)
    return Phrases(phrases.starts[kept], phrases.ends[kept], phrases.keys.take(kept))


def _best_of_each_span(hits: Records) -> Records:
    ranks = (hits["concept"], ~hits["scope"], ~hits["fit"], hits["scope"] < EXACT)
    hits = hits[np.lexsort((*ranks, hits["end"], hits["start"]))]
    is_first = np.diff(hits["start"], prepend=-1) | np.diff(hits["end"], prepend=-1)
    best: Records = hits[is_first != 0]
    return best


def _is_outermost(spans: Records) -> Mask:
    """Which spans lie inside no other. They are sorted by start and end."""
    starts, ends = spans["start"], spans["end"]
    reach = np.maximum.accumulate(np.append(0, ends))[:-1]
    outermost: Mask = (ends > reach) & (np.diff(starts, append=-1) != 0)
    return outermost

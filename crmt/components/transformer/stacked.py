"""The `fast` recipe with a transformer beside its CRF: the ranker weighs the spans of both."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal, Self

import numpy as np

from crmt.components import iobes
from crmt.components.context import TrainingContext
from crmt.components.crf.detector import FastCrf, FastCrfSettings
from crmt.components.ranker.linker import Links, Ranker
from crmt.components.ranker.settings import RankerSettings
from crmt.components.spans import LinkedSpans, whole_spans
from crmt.components.stored import StoredPart
from crmt.components.training_set import TrainingSet
from crmt.components.transformer.features import head_features, whole_probabilities
from crmt.components.transformer.readings import Head
from crmt.jit.types import Records
from crmt.ontology.index import Index
from crmt.ontology.memory import Lexicons
from crmt.settings import ComponentSettings
from crmt.text.batch import Batch

_LEAST_PROBABILITY = 0.02
_LONGEST_SPAN = 16


class StackedSettings(ComponentSettings):
    name: Literal["stacked"]
    crf: FastCrfSettings = FastCrfSettings(name="fast-crf")
    ranker: RankerSettings = RankerSettings(name="ranker", trees=200)


@dataclass(frozen=True)
class Stacked:
    head: Head
    crf: FastCrf
    ranker: Ranker

    @classmethod
    def fit(cls, data: TrainingSet, settings: StackedSettings, context: TrainingContext) -> Self:
        assert data.head
        crf, spans = FastCrf.cross_fit(data, settings.crf, context.seed)
        reading = data.head(data.batch)
        spans = pool_spans(data.batch, spans, reading)
        extra = partial(head_features, data.batch, data.index, reading)
        ranker = Ranker.fit(replace(data, detected=spans), settings.ranker, context, extra)
        return cls(data.head, crf, ranker)

    def tag(
        self, batch: Batch, index: Index, lexicons: Lexicons, min_score: float | None
    ) -> LinkedSpans:
        return self.rank(batch, index, lexicons, min_score).chosen()

    def rank(
        self, batch: Batch, index: Index, lexicons: Lexicons, min_score: float | None
    ) -> Links:
        reading = self.head(batch)
        spans = pool_spans(batch, self.crf.predict(batch, lexicons), reading)
        extra = partial(head_features, batch, index, reading)
        return self.ranker.rank(batch, spans, index, lexicons, min_score, extra)

    def save(self, folder: Path) -> None:
        self.crf.save(folder)
        self.ranker.save(folder)

    @classmethod
    def load(cls, part: StoredPart, settings: StackedSettings) -> Self:
        assert part.head
        return cls(part.head, FastCrf.load(part, settings.crf), Ranker.load(part))


def pool_spans(batch: Batch, crf_spans: Records, reading: Records) -> Records:
    """The spans of both, each with the mean of their two probabilities."""
    both = np.concatenate([crf_spans, _head_spans(batch, reading)])
    keys = both["start"].astype(np.int64) << 32 | both["end"]
    _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
    pooled: Records = both[firsts]
    pooled["probability"] = np.bincount(numbers, both["probability"] / 2, len(firsts))
    return pooled


def _head_spans(batch: Batch, reading: Records) -> Records:
    opens = reading["iobes"][:, [iobes.BEGIN, iobes.SINGLE]].max(1)
    starts = np.flatnonzero(opens >= _LEAST_PROBABILITY).repeat(_LONGEST_SPAN)
    ends = starts + np.arange(len(starts)) % _LONGEST_SPAN + 1
    fits = ends <= batch.arrays.sentences[batch.tokens["sentence"][starts] + 1]
    starts, ends = starts[fits], ends[fits]
    spans = whole_spans(starts, ends, whole_probabilities(reading, starts, ends))
    return spans[spans["probability"] >= _LEAST_PROBABILITY]

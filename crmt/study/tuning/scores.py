"""How well a trial did on its held-out documents, pooled over the folds."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from crmt.components.spans import gold_spans
from crmt.components.tags import TAGS, spans_to_tags
from crmt.document import Document
from crmt.jit.types import Ints, Mask, Records
from crmt.text.batch import Batch


class Tagging(NamedTuple):
    """The mentions in a batch, gold or predicted."""

    tags: Ints
    spans: Records
    concepts: Sequence[str] | None = None

    @classmethod
    def of(cls, batch: Batch, documents: Sequence[Document]) -> "Tagging":
        spans, concepts = gold_spans(batch, documents)
        return cls(spans_to_tags(len(batch.tokens), spans), spans, concepts)

    def within(self, tokens: Mask, *, with_concepts: bool) -> set[Hashable]:
        bounds = self.spans[["start", "gap_start", "gap_end", "end"]].tolist()
        concepts = self.concepts if with_concepts and self.concepts else [""] * len(bounds)
        return {pair for pair in zip(bounds, concepts, strict=True) if tokens[pair[0][0]]}


class Counts(NamedTuple):
    """For each tag, and for spans and concepts: the hits, and the number gold or predicted."""

    hits: Counter[str]
    totals: Counter[str]

    def plus(self, gold: Tagging, found: Tagging, tokens: Mask) -> "Counts":
        """These counts, plus those of the marked tokens."""
        hits, totals = self.hits.copy(), self.totals.copy()
        for number, tag in enumerate(TAGS):
            is_gold, is_found = gold.tags[tokens] == number, found.tags[tokens] == number
            hits[tag] += int((is_gold & is_found).sum())
            totals[tag] += int(is_gold.sum() + is_found.sum())
        for kind in ("span",) if found.concepts is None else ("span", "concept"):
            a, b = (each.within(tokens, with_concepts=kind == "concept") for each in (gold, found))
            hits[kind] += len(a & b)
            totals[kind] += len(a) + len(b)
        return Counts(hits, totals)

    def scores(self) -> dict[str, float]:
        tags = [tag for tag in TAGS if self.totals[tag]]
        scores = {
            "micro_f1": self._f1(*tags),
            "macro_f1": float(np.mean([self._f1(tag) for tag in tags] or 0)),
            **{f"{kind}_f1": self._f1(kind) for kind in ("span", "concept") if kind in self.totals},
        }
        return {name: round(score, 5) for name, score in scores.items()}

    def _f1(self, *kinds: str) -> float:
        total = sum(self.totals[kind] for kind in kinds)
        return 2 * sum(self.hits[kind] for kind in kinds) / max(total, 1)

"""All the figures of one set."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from crmt.document import Document, Mention
from crmt.ids import mirrored_id
from crmt.scoring import diagnostics
from crmt.scoring.metric import Counts, Match, Scorer, count


@dataclass(frozen=True)
class SetReport:
    name: str
    by_document: Mapping[str, Counts | None]
    """None for a document that the official rules skip."""
    spans: Counts
    discontinuous_spans: Counts
    discontinuous: Counts
    unseen: Counts | None
    outcomes: Sequence[tuple[float, bool]]
    """Each prediction's score, and whether it is exactly right."""
    mistakes: Sequence[tuple[Document, Match, str]]
    """Each match that is not exact, with its kind of error."""

    @property
    def total(self) -> Counts:
        return sum(self.rows, Counts())

    @property
    def rows(self) -> list[Counts]:
        return [counts or Counts() for counts in self.by_document.values()]

    @property
    def calibration_error(self) -> float | None:
        return diagnostics.calibration_error(self.outcomes)

    @cached_property
    def f1_interval(self) -> tuple[float, float]:
        return diagnostics.f1_interval([self.rows])

    def to_dict(self) -> dict[str, Any]:
        """What `evaluate --json` prints for the set."""
        return _figures(self.total) | {
            "substitutions": self.total.substitutions,
            "insertions": self.total.insertions,
            "deletions": self.total.deletions,
            "documents": sum(counts is not None for counts in self.by_document.values()),
            "f1_interval": list(self.f1_interval),
            "spans": _figures(self.spans),
            "discontinuous_spans": _figures(self.discontinuous_spans),
            "discontinuous": _figures(self.discontinuous),
            "unseen": _figures(self.unseen) if self.unseen else None,
            "calibration_error": self.calibration_error,
        }


def report_set(
    name: str,
    scorer: Scorer,
    gold: Sequence[Document],
    predictions: Mapping[str, Sequence[Mention]],
    *,
    training_concepts: Mapping[str, Collection[str]] | None = None,
    has_scores: bool = True,
) -> SetReport:
    """Score a set's predictions, which are keyed by document id.

    `training_concepts` gives, by document id, the concepts that its annotator was trained on.
    """
    by_document: dict[str, Counts | None] = {}
    spans = discontinuous_spans = discontinuous = unseen = Counts()
    outcomes, mistakes = [], []
    for document in gold:
        if scorer.official and document.id not in predictions:
            by_document[document.id] = None
            continue
        matches = scorer.align(document.mentions, predictions.get(document.id, ()))
        by_document[document.id] = count(matches)
        spans += diagnostics.span_counts(*diagnostics.keep_both(matches, lambda _: True))
        broken = diagnostics.keep_both(matches, diagnostics.is_discontinuous)
        discontinuous_spans += diagnostics.span_counts(*broken)
        discontinuous += scorer.score(*broken)
        if training_concepts is not None:
            unseen += _score_unseen(matches, training_concepts[document.id], scorer)
        for match in sorted(matches, key=lambda match: match.extent):
            error = diagnostics.error_kind(match, scorer)
            if match.predicted and has_scores:
                outcomes.append((match.predicted.score, not error))
            if error:
                mistakes.append((document, match, error))
    return SetReport(
        name,
        by_document,
        spans=spans,
        discontinuous_spans=discontinuous_spans,
        discontinuous=discontinuous,
        unseen=None if training_concepts is None else unseen,
        outcomes=outcomes,
        mistakes=mistakes,
    )


def _score_unseen(matches: Sequence[Match], trained: Collection[str], scorer: Scorer) -> Counts:
    def is_unseen(mention: Mention) -> bool:
        concept = scorer.canonical(mention.concept)
        spellings = (concept, mirrored_id(concept))
        return not any(seen in trained and scorer.canonical(seen) == concept for seen in spellings)

    return scorer.score(*diagnostics.keep_both(matches, is_unseen))


def _figures(counts: Counts) -> dict[str, Any]:
    names = ("f1", "precision", "recall", "ser", "matches", "gold", "predicted")
    return {name: getattr(counts, name) for name in names}

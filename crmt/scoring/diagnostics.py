"""Figures that say where a score comes from, and how far to trust it."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from crmt.document import Mention
from crmt.scoring.metric import Counts, Match, Scorer

CALIBRATION_BINS = 10
RESAMPLES = 2000
SEED = 0


def is_discontinuous(mention: Mention) -> bool:
    return len(mention.spans) > 1


def keep_both(
    matches: Sequence[Match], keep: Callable[[Mention], bool]
) -> tuple[list[Mention], list[Mention]]:
    """The gold and the predicted mentions that pass a test, to be scored on their own."""
    gold = [match.gold for match in matches if match.gold and keep(match.gold)]
    predicted = [match.predicted for match in matches if match.predicted and keep(match.predicted)]
    return gold, predicted


def span_counts(gold: Sequence[Mention], predicted: Sequence[Mention]) -> Counts:
    """Counts that ignore concepts, and give credit only for exactly the right spans."""
    gold_spans = {mention.spans for mention in gold}
    predicted_spans = {mention.spans for mention in predicted}
    right = len(gold_spans & predicted_spans)
    return Counts(float(right), right, len(gold_spans), len(predicted_spans))


def error_kind(match: Match, scorer: Scorer) -> str | None:
    """What is wrong with a match. None if its spans and its concept are exactly right."""
    gold, predicted, _ = match
    if gold is None or predicted is None:
        return "missed" if gold else "spurious"
    wrong = {
        "span": gold.spans != predicted.spans,
        "concept": scorer.canonical(gold.concept) != scorer.canonical(predicted.concept),
    }
    return " and ".join(part for part in wrong if wrong[part]) or None


def calibration_error(outcomes: Sequence[tuple[float, bool]]) -> float | None:
    """The mean gap between score and share of right mentions, over bins of equal width."""
    if not outcomes:
        return None
    scores, right = np.array(outcomes, dtype=np.float64).T
    bins = np.clip((scores * CALIBRATION_BINS).astype(np.int64), 0, CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(bins, weights=scores - right)).sum() / len(scores))


def f1_interval(sets: Sequence[Sequence[Counts]]) -> tuple[float, float]:
    """A 95% bootstrap interval of the sets' mean F1. Each set lists the same documents.

    Whole documents are drawn, the same for every set, since one document's errors go together.
    """
    table = np.array(
        [[(2 * counts.matches, counts.gold + counts.predicted) for counts in row] for row in sets]
    )
    generator = np.random.default_rng(SEED)
    documents = table.shape[1]
    draws = (generator.integers(documents, size=documents) for _ in range(RESAMPLES))
    low, high = np.percentile([_mean_f1(table[:, draw]) for draw in draws], [2.5, 97.5])
    return float(low), float(high)


def _mean_f1(table: NDArray[np.float64]) -> float:
    doubled_matches, mentions = table.sum(axis=1).T
    ones = np.ones_like(mentions)
    return float(np.divide(doubled_matches, mentions, out=ones, where=mentions > 0).mean())

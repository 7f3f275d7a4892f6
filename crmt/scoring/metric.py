"""The CRAFT shared task's metric (Bossy et al. 2013): slot error rate with partial credit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from crmt.corpora.gold import merge_spans
from crmt.document import Mention, Span
from crmt.ids import base_id, to_curie
from crmt.ontology.hierarchy import Hierarchy
from crmt.ontology.terms import Ontology
from crmt.sets import rules_of

WANG_DECAY = 0.65


@dataclass(frozen=True, slots=True)
class Counts:
    """What the scores are computed from. Add them over documents: `sum(counts, Counts())`."""

    matches: float = 0.0
    """The sum of the pairs' scores."""
    pairs: int = 0
    gold: int = 0
    predicted: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(
            self.matches + other.matches,
            self.pairs + other.pairs,
            self.gold + other.gold,
            self.predicted + other.predicted,
        )

    @property
    def substitutions(self) -> float:
        return self.pairs - self.matches

    @property
    def insertions(self) -> int:
        return self.predicted - self.pairs

    @property
    def deletions(self) -> int:
        return self.gold - self.pairs

    @property
    def precision(self) -> float:
        return self.matches / self.predicted if self.predicted else float(not self.gold)

    @property
    def recall(self) -> float:
        return self.matches / self.gold if self.gold else float(not self.predicted)

    @property
    def f1(self) -> float:
        total = self.gold + self.predicted
        return 2 * self.matches / total if total else 1.0

    @property
    def ser(self) -> float:
        errors = self.substitutions + self.insertions + self.deletions
        return errors / self.gold if self.gold else float(bool(self.predicted))


class Match(NamedTuple):
    """A gold mention and the prediction paired with it, or one of them left alone."""

    gold: Mention | None
    predicted: Mention | None
    score: float = 0.0

    @property
    def extent(self) -> Span:
        mentions = [mention for mention in (self.gold, self.predicted) if mention]
        return min(each.start for each in mentions), max(each.end for each in mentions)


class Scorer:
    """Scores one set. `ontology` is the whole file, not the set's selection from it."""

    def __init__(self, ontology: Ontology, set_name: str, *, official: bool = False) -> None:
        self.official = official
        self._hierarchy = Hierarchy(ontology)
        self._has_mirrors = rules_of(set_name).mirrors
        self._values: dict[str, dict[str, float]] = {}

    def score(self, gold: Sequence[Mention], predicted: Sequence[Mention]) -> Counts:
        """The counts of one document."""
        return count(self.align(gold, predicted))

    def align(self, gold: Sequence[Mention], predicted: Sequence[Mention]) -> list[Match]:
        """Every mention that counts, once: paired greedily, best first, or alone."""
        gold, predicted = self._counted(gold), self._counted(predicted)
        candidates = []
        for g, p in _overlapping(gold, predicted):
            if overlap := _jaccard(gold[g].spans, predicted[p].spans):
                similarity = self.similarity(gold[g].concept, predicted[p].concept)
                candidates.append((-overlap * similarity, g, p))
        free_gold, free_predicted = dict(enumerate(gold)), dict(enumerate(predicted))
        matches = [
            Match(free_gold.pop(g), free_predicted.pop(p), abs(score))
            for score, g, p in sorted(candidates)
            if g in free_gold and p in free_predicted
        ]
        matches += [Match(mention, None) for mention in free_gold.values()]
        matches += [Match(None, mention) for mention in free_predicted.values()]
        return matches

    def canonical(self, concept: str) -> str:
        """The id under which the ontology holds a concept."""
        concept = to_curie(concept)
        return base_id(concept) if self._has_mirrors else concept

    def knows(self, concept: str) -> bool:
        return self.canonical(concept) in self._hierarchy

    def similarity(self, concept_a: str, concept_b: str) -> float:
        """Wang's similarity: 1 for the same concept, 0 for two that share no ancestor."""
        concept_a, concept_b = self.canonical(concept_a), self.canonical(concept_b)
        if concept_a == concept_b:
            return 1.0
        a, b = self._semantic_values(concept_a), self._semantic_values(concept_b)
        shared = sum(value + b[node] for node, value in a.items() if node in b)
        return shared / (sum(a.values()) + sum(b.values()))

    def _semantic_values(self, concept: str) -> dict[str, float]:
        if concept not in self._values:
            distances = self._hierarchy.ancestors(concept)
            self._values[concept] = {node: WANG_DECAY**steps for node, steps in distances.items()}
        return self._values[concept]

    def _counted(self, mentions: Sequence[Mention]) -> list[Mention]:
        """The distinct mentions, sorted so that ties do not depend on the order of a file."""
        distinct = {}
        for mention in sorted(mentions, key=lambda mention: mention.score):
            concept = self.canonical(mention.concept)
            if not self.official or concept in self._hierarchy:
                distinct[mention.spans, concept] = mention
        return [distinct[key] for key in sorted(distinct)]


def count(matches: Sequence[Match]) -> Counts:
    return Counts(
        matches=sum((match.score for match in matches), 0.0),
        pairs=sum(bool(match.gold and match.predicted) for match in matches),
        gold=sum(match.gold is not None for match in matches),
        predicted=sum(match.predicted is not None for match in matches),
    )


def _overlapping(
    gold: Sequence[Mention], predicted: Sequence[Mention]
) -> Iterator[tuple[int, int]]:
    """The positions of the gold and predicted mentions whose extents overlap, in one sweep."""
    extents = sorted(
        (min(mention.spans)[0], max(end for _, end in mention.spans), side, position)
        for side, mentions in enumerate((gold, predicted))
        for position, mention in enumerate(mentions)
    )
    still_open: list[list[tuple[int, int]]] = [[], []]
    for start, end, side, position in extents:
        others = still_open[1 - side] = [item for item in still_open[1 - side] if item[0] > start]
        for _, other in others:
            yield (other, position) if side else (position, other)
        still_open[side].append((end, position))


def _jaccard(a: tuple[Span, ...], b: tuple[Span, ...]) -> float:
    if a == b:
        return 1.0
    union = _length(a + b)
    return (_length(a) + _length(b) - union) / union if union else 0.0


def _length(spans: tuple[Span, ...]) -> int:
    return sum(max(end - start, 0) for start, end in merge_spans(spans))

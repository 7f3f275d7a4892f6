"""What each candidate in the training documents would earn."""

from collections import defaultdict
from functools import cache

import numpy as np

from crmt.detect.spans import Lesson
from crmt.document import Mention, Span
from crmt.kernels import Array
from crmt.link.evidence import Findings
from crmt.link.places import character_bounds, spans_of


def grade(lesson: Lesson, findings: Findings) -> Array:
    """The shared task's score of each candidate against its best gold mention: 1 if it is exact."""
    batch = lesson.batch
    gold_at: dict[int, list[Mention]] = defaultdict(list)
    for number, document in enumerate(lesson.documents):
        for mention in document.mentions:
            for span in mention.spans:
                for token in range(*batch.token_range(number, span)):
                    gold_at[token].append(mention)

    _, bounds = character_bounds(batch, findings.places)
    overlaps = []
    for place, place_bounds in zip(findings.places.tolist(), bounds.tolist(), strict=True):
        near = {mention for i in range(place[0], place[3]) for mention in gold_at.get(i, ())}
        spans = spans_of(*place_bounds)
        overlaps.append([(gold.concept, _jaccard(spans, gold.spans)) for gold in near])

    similarity = cache(lesson.similarity)
    concepts = lesson.index.concepts["id"].take(findings.candidates["concept"]).to_pylist()
    credits = [
        max((share * similarity(concept, gold) for gold, share in overlaps[place]), default=0.0)
        for concept, place in zip(concepts, findings.candidates["place"].tolist(), strict=True)
    ]
    return np.array(credits, np.float32)


def _jaccard(first: tuple[Span, ...], second: tuple[Span, ...]) -> float:
    shared = sum(max(0, min(b, d) - max(a, c)) for a, b in first for c, d in second)
    return shared / (sum(end - start for start, end in (*first, *second)) - shared)

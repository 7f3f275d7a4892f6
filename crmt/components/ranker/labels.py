"""Which candidates in the training documents are right."""

import numpy as np

from crmt.components.ranker.features import Findings
from crmt.components.spans import character_bounds, spans_of
from crmt.components.training_set import Lesson
from crmt.jit.types import Array


def grade(lesson: Lesson, findings: Findings) -> Array:
    """1 for a candidate with a gold mention's spans and concept, else 0.

    A near miss earns nothing here, although the metric would credit it: a score is then the
    probability of being right, and an unknown name gets no link instead of its neighbour's.
    """
    gold = {
        (number, mention.spans, lesson.index.number_of(mention.concept))
        for number, document in enumerate(lesson.documents)
        for mention in document.mentions
    }
    documents, bounds = character_bounds(
        lesson.batch, findings.places[findings.candidates["place"]]
    )
    rows = zip(
        documents.tolist(), bounds.tolist(), findings.candidates["concept"].tolist(), strict=True
    )
    return np.array([(d, spans_of(*b), concept) in gold for d, b, concept in rows], np.float32)

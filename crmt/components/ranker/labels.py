"""Which candidates in the training documents are right."""

import numpy as np

from crmt.components.ranker.features import CandidatePool
from crmt.components.spans import character_bounds, spans_of
from crmt.components.training_set import TrainingSet
from crmt.jit.types import Floats


def grade(data: TrainingSet, pool: CandidatePool) -> Floats:
    """1 for a candidate with a gold mention's spans and concept, else 0.

    A near miss earns nothing here, although the metric would credit it: a score is then the
    probability of being right, and an unknown name gets no link instead of its neighbour's.
    """
    gold = {
        (number, mention.spans, data.index.number_of(mention.concept))
        for number, document in enumerate(data.documents)
        for mention in document.mentions
    }
    documents, bounds = character_bounds(data.batch, pool.spans[pool.candidates["span"]])
    rows = zip(
        documents.tolist(), bounds.tolist(), pool.candidates["concept"].tolist(), strict=True
    )
    return np.array([(d, spans_of(*b), concept) in gold for d, b, concept in rows], np.float32)

"""Which candidates in the training documents are right."""

import numpy as np

from crmt.components.ranker.features import CandidatePool
from crmt.components.ranker.setup import Setup
from crmt.components.spans import character_bounds, spans_of
from crmt.components.training_set import TrainingSet
from crmt.document import NO_ID, Document, Span
from crmt.jit.types import Floats

_LACKING = -1


def grade(data: TrainingSet, pool: CandidatePool, setup: Setup) -> Floats:
    """1 for a candidate with a gold mention's spans and concept, else 0; NaN where none can tell.

    A near miss earns nothing here, although the metric would credit it: a score is then the
    probability of being right, and an unknown name gets no link instead of its neighbour's.
    """
    documents, bounds = character_bounds(data.batch, pool.spans[pool.candidates["span"]])
    golds = [_gold_concepts(document, data, setup) for document in data.documents]
    lists = [
        [(spans[0], own) for spans, own in gold.items() if len(own) > 1 and len(spans) == 1]
        for gold in golds
    ]
    labels = np.zeros(len(documents), np.float32)
    is_piece = (pool.features["is_part"] > 0) | (pool.features["gap_size"] > 0)
    rows = zip(
        documents.tolist(), bounds.tolist(), pool.candidates["concept"].tolist(), strict=True
    )
    for row, (d, bound, concept) in enumerate(rows):
        gold = golds[d].get(spans_of(*bound), set())
        if gold == {_LACKING} and data.rules.other_release:
            labels[row] = np.nan
        # One span with several ids, as "breast and ovarian cancer" is, stands for its items.
        labels[row] += concept in gold or any(
            start <= bound[0] and bound[-1] <= end and concept in own
            for (start, end), own in (lists[d] if is_piece[row] else ())
        )
    return labels


def _gold_concepts(
    document: Document, data: TrainingSet, setup: Setup
) -> dict[tuple[Span, ...], set[int]]:
    gold: dict[tuple[Span, ...], set[int]] = {}
    for mention in document.mentions:
        if mention.concept != NO_ID:
            number = data.index.number_of(mention.concept)
            if setup.taxa and number != _LACKING:
                number = int(setup.taxa.first_orthologue[number])
            gold.setdefault(mention.spans, set()).add(number)
    return gold

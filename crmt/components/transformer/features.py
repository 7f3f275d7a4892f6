"""The extra features that a transformer's heads give the ranker."""

import numpy as np

from crmt.components import iobes, tags
from crmt.components.ranker.features import CandidatePool
from crmt.jit.types import Floats, Ints, Mask, Records
from crmt.ontology.index import Index
from crmt.text.batch import Batch


def head_features(batch: Batch, index: Index, reading: Records, pool: CandidatePool) -> Floats:
    """A row for each candidate. In every column, higher favours the candidate.

    A saved ranker knows the columns by position.
    """
    spans = pool.spans[pool.candidates["span"]]
    starts, lasts = spans["start"], spans["end"] - 1
    tokens, owners = iobes.covered_tokens(spans)
    in_gap = (spans["gap_start"][owners] <= tokens) & (tokens < spans["gap_end"][owners])

    def mean(values: Floats, where: Mask = ~in_gap) -> Floats:
        sums = np.bincount(owners[where], values[where], len(spans))
        means: Floats = sums / np.bincount(owners[where], minlength=len(spans)).clip(1)
        return means

    in_mention = (reading["tags"][:, [tags.BEGIN, tags.INSIDE]].sum(1) + 1) / 2
    in_mention -= reading["iobes"][:, iobes.OUTSIDE] / 2
    in_document = (np.bincount(batch.terms, in_mention) / np.bincount(batch.terms))[batch.terms]
    own = reading[tokens]
    is_same = own["concept"] == index.traits["key"][pool.candidates["concept"]][owners]
    columns = [
        whole_probabilities(reading, starts, spans["end"]),
        reading["iobes"][starts][:, [iobes.BEGIN, iobes.SINGLE]].sum(1),
        reading["iobes"][lasts][:, [iobes.END, iobes.SINGLE]].sum(1),
        mean(in_mention[tokens]),
        mean(in_document[tokens]),
        mean(own["tags"][:, tags.GAP], in_gap),
        mean(own["concept_probability"] * is_same),
        -mean(own["concept_probability"] * ~is_same),
    ]
    return np.stack(columns, axis=1).astype(np.float32)


def whole_probabilities(reading: Records, starts: Ints, ends: Ints) -> Floats:
    """The probability that each range is exactly a mention: that of its least likely tag."""
    scores = reading["iobes"]
    least = np.minimum(scores[starts, iobes.BEGIN], scores[ends - 1, iobes.END])
    for step in range(1, (ends - starts).max(initial=0) - 1):
        longer = np.flatnonzero(starts + step < ends - 1)
        least[longer] = np.minimum(least[longer], scores[starts[longer] + step, iobes.INSIDE])
    whole: Floats = np.where(ends - starts == 1, scores[starts, iobes.SINGLE], least)
    return whole

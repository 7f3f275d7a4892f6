"""From a concept for each token to mentions."""

import numpy as np

from crmt.components.iobes import cuts_of, runs_to_spans
from crmt.components.spans import LinkedSpans
from crmt.jit.types import Array
from crmt.text.batch import Batch


def mentions_from_ids(
    batch: Batch,
    concepts: Array,
    scores: Array,
    min_score: float | None,
    tags: Array | None = None,
) -> LinkedSpans:
    """A mention for each run of one concept in a sentence, with its tokens' mean score.

    A token with the concept -1 is in no mention. IOBES tags can only split a run further.
    """
    cuts = np.diff(concepts, prepend=-1) != 0
    if tags is not None:
        cuts |= cuts_of(tags)
    spans = runs_to_spans(concepts >= 0, cuts, batch.arrays.sentences, scores)
    return LinkedSpans.at(spans, concepts[spans["start"]], spans["probability"], min_score)

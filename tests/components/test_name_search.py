import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from crmt.components.name_search import hopeful_runs, known_words, longer_names
from crmt.ontology.lexicon import EXACT, NAME, SHARED, build_lexicon
from crmt.text.batch import Batch

NAMES = ["TGFbeta", "cell death", "B cell", "death of B cells", "IL-6", "stem cell death"]
PIECES = ["TGF", "β", "-", " ", " ", "cell", "cells", "death", " of ", "B", "IL", "6", "stem", ". "]


@settings(deadline=None)
@example(["TGF", "-"] * 40 + ["β"])  # more phrases than there is room for
@example(["death", " of ", "cells"])
@given(st.lists(st.sampled_from(PIECES)))
def test_sifting_loses_no_name(pieces):
    names = np.array([(number, SHARED, EXACT) for number in range(len(NAMES))], NAME)
    lexicon, batch = build_lexicon(NAMES, names), Batch(["".join(pieces), "IL6"])
    known = known_words(batch.words, lexicon)
    sifted, every = (
        longer_names(batch.arrays, runs, lexicon, known, False, 48).tolist()
        for runs in (hopeful_runs(batch, lexicon, known), batch.runs)
    )
    assert sifted == every != []

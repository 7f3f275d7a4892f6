"""The training documents' common wordings, as further synonyms for the dictionary."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from crmt.document import Document
from crmt.jit.tables import Table
from crmt.ontology.index import Index
from crmt.ontology.lexicon import EXACT, NAME, SHARED, build_lexicon


def common_wordings(documents: Sequence[Document], least: int) -> dict[str, str]:
    """The concept of each wording that so many documents mark, and that is mostly that concept."""
    marked = [[(m.text, m.concept) for m in d.mentions if len(m.spans) == 1] for d in documents]
    uses = Counter(pair for own in marked for pair in own)
    spread = Counter(pair for own in marked for pair in set(own))
    text = "\n".join(each.text for each in documents)
    return {
        wording: concept
        for (wording, concept), count in sorted(spread.items())
        if count >= least and 2 * uses[wording, concept] > _occurrences(wording, text)
    }


def lexicon_of(wordings: Mapping[str, str], index: Index) -> Table:
    """Without those whose concept the ontology no longer has."""
    numbers = {text: n for text, id in wordings.items() if (n := index.number_of(id)) >= 0}
    names = np.array([(number, SHARED, EXACT) for number in numbers.values()], NAME)
    return build_lexicon(list(numbers), names)


def _occurrences(wording: str, text: str) -> int:
    found = re.finditer(rf"{re.escape(wording)}(?!\w)", text)
    return sum(not text[each.start() - 1 : each.start()].isalnum() for each in found)

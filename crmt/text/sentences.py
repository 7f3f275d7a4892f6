"""The sentence around a place in a text."""

from functools import lru_cache

from crmt.document import Span
from crmt.jit.types import Ints
from crmt.text.tokens import tokenise


def sentence_around(text: str, start: int, end: int) -> Span:
    """The sentence, or the sentences, that hold the characters from `start` to `end`."""
    starts, ends = _sentences(text)
    first, last = starts.searchsorted(start, "right") - 1, ends.searchsorted(end)
    return (
        int(starts[first]) if first >= 0 else start,
        int(ends[last]) if last < len(ends) else end,
    )


# A document's mentions are asked about one after another.
@lru_cache(maxsize=4)
def _sentences(text: str) -> tuple[Ints, Ints]:
    tokens, _, sentences = tokenise([text]).arrays
    return tokens["start"][sentences[:-1]], tokens["end"][sentences[1:] - 1]

"""The text work that all sets share, done once for a batch of documents."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TypeVar, cast

import numpy as np

from crmt.document import Span
from crmt.jit.compiler import kernel
from crmt.jit.types import Ints, Mask, Records
from crmt.text.abbreviations import SHORT, find_abbreviations
from crmt.text.mending import mend
from crmt.text.runs import find_runs
from crmt.text.tokens import GLUED, NEW_PARAGRAPH, Tokens, tokenise
from crmt.text.words import UNCASED

Result = TypeVar("Result")

# Another set's mention: its tokens, and the key of its id.
MARK = np.dtype([("start", "i4"), ("end", "i4"), ("concept", "u8"), ("score", "f4")])
NEIGHBOUR = np.dtype(
    [("word", "i4"), ("kind", "i1"), ("gap", "u1"), ("case", "u1"), ("length", "i4")]
)
NO_TOKEN = 99
"""The kind of a neighbour that lies outside the sentence."""


class Batch:
    def __init__(self, texts: Sequence[str], *, mended: bool = True) -> None:
        tokenised = tokenise([mend(text) for text in texts] if mended else texts)
        self.text = "\n".join(texts)
        self.mended, self._as_read = mended, tokenised.text
        self.offsets = tokenised.offsets
        self.arrays = tokenised.arrays
        self.tokens = tokenised.arrays.tokens
        self.words = tokenised.arrays.words
        self.stored = tokenised.stored
        self.runs = find_runs(tokenised.arrays)
        self.forms = find_abbreviations(tokenised)
        self.mentions: dict[str, Records] = {}
        """MARK records of the sets that others read."""
        self._shared: dict[str, object] = {}

    def shared(self, key: str, work: Callable[[], Result]) -> Result:
        """What `work` gave the first set that asked under this key."""
        if key not in self._shared:
            self._shared[key] = work()
        return cast(Result, self._shared[key])

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def token_range(self, document: int, span: Span) -> tuple[int, int]:
        """The tokens that a span of one document touches."""
        starts, ends = self._bounds
        offset = int(self.offsets[document])
        first = np.searchsorted(ends, offset + span[0], side="right")
        return int(first), int(np.searchsorted(starts, offset + span[1]))

    def beside(self, positions: Ints, offset: int) -> Records:
        """A NEIGHBOUR record for the token at this offset from each; blank outside its sentence."""
        return _neighbours(self.arrays, positions.astype(np.int64), offset)

    def distinct_words(self) -> list[str]:
        """As they are read, in the order of `words`."""
        firsts = self.tokens[np.unique(self.tokens["word"], return_index=True)[1]]
        return [self._as_read[start:end] for start, end in firsts[["start", "end"]].tolist()]

    def uses(self, documents: Ints, stems: Ints) -> Mask:
        """Whether each document has a word with the stem beside it (its low 32 bits)."""
        known, _ = self._stems
        places = np.searchsorted(known, stems.astype(np.uint32)).clip(max=len(known) - 1)
        wanted = np.where(known[places] == stems.astype(np.uint32), places, -1)
        return _uses(self._firsts, self._token_stems, len(known), documents, wanted)

    @cached_property
    def terms(self) -> Ints:
        """A number for each token, the same for those of one stem in one document."""
        return _terms(self._firsts, self._token_stems, len(self._stems[0]))

    @cached_property
    def word_numbers(self) -> Ints:
        """The tokens' words, side by side for loops that read nothing else."""
        return self.tokens["word"].astype(np.uint32)

    @cached_property
    def glue(self) -> Ints:
        """For each token: 1 if no space comes before it, plus 2 if it opens a sentence."""
        glue: Ints = (self.tokens["gap"] == GLUED).astype(np.uint8)
        glue[self.arrays.sentences[:-1]] += 2
        return glue

    @cached_property
    def short_forms(self) -> Ints:
        """The first token of each."""
        return np.flatnonzero(self.forms["role"] == SHORT)

    @cached_property
    def _bounds(self) -> tuple[Ints, Ints]:
        return self.tokens["start"].astype(np.int64), self.tokens["end"].astype(np.int64)

    @cached_property
    def _firsts(self) -> Ints:
        """The first token of each document, then the number of tokens."""
        return np.searchsorted(self.tokens["document"], np.arange(len(self) + 1, dtype=np.int32))

    @cached_property
    def _stems(self) -> tuple[Ints, Ints]:
        """The distinct ones, by their low 32 bits, and each word's place among them."""
        return np.unique(self.words["stem"].astype(np.uint32), return_inverse=True)

    @cached_property
    def _token_stems(self) -> Ints:
        return self._stems[1].astype(np.uint32).take(self.word_numbers)


@kernel
def _terms(firsts: Ints, stems: Ints, stem_count: int) -> Ints:
    terms, latest = np.empty(len(stems), np.int32), np.full(stem_count, -1, np.int32)
    count = 0
    for document in range(len(firsts) - 1):
        opening = count
        for i in range(firsts[document], firsts[document + 1]):
            is_new = latest[stems[i]] < opening
            terms[i] = latest[stems[i]] = count if is_new else latest[stems[i]]
            count += is_new
    return terms


@kernel
def _uses(firsts: Ints, stems: Ints, stem_count: int, documents: Ints, wanted: Ints) -> Mask:
    """It reads a document's stems whenever the document changes, so those should be in runs."""
    used, seen_in = np.zeros(len(wanted), np.bool_), np.full(stem_count, -1, np.int32)
    for k, document in enumerate(documents):
        if not k or document != documents[k - 1]:
            for stem in stems[firsts[document] : firsts[document + 1]]:
                seen_in[stem] = document
        used[k] = wanted[k] >= 0 and seen_in[wanted[k]] == document
    return used


@kernel
def _neighbours(arrays: Tokens, positions: Ints, offset: int) -> Records:
    neighbours = np.zeros(len(positions), NEIGHBOUR)
    for k in range(len(positions)):
        own, i = neighbours[k], positions[k] + offset
        sentence = arrays.tokens[positions[k]]["sentence"]
        if arrays.sentences[sentence] <= i < arrays.sentences[sentence + 1]:
            token = arrays.tokens[i]
            word = arrays.words[token["word"]]
            own["word"], own["kind"], own["gap"] = token["word"], token["kind"], token["gap"]
            own["case"], own["length"] = word["case"], word["length"]
        else:
            own["kind"], own["gap"], own["case"] = NO_TOKEN, NEW_PARAGRAPH, UNCASED
    return neighbours

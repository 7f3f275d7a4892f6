"""The text work that all sets share, done once for a batch of documents."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from crmt.document import Span
from crmt.jit.hashing import BASE, number_keys
from crmt.jit.types import Ints, Keys, Mask, Records
from crmt.text.abbreviations import find_abbreviations
from crmt.text.mending import mend
from crmt.text.runs import find_runs
from crmt.text.tokens import NEW_PARAGRAPH, tokenise
from crmt.text.words import UNCASED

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
        self.runs = find_runs(tokenised.arrays)
        self.forms = find_abbreviations(tokenised)
        self.mentions: dict[str, Records] = {}
        """MARK records of the sets that others read."""
        self.subjects: dict[str, Any] = {}
        """What the texts are about, by the checksum of the word vectors that say so."""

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
        others = positions.astype(np.int64) + offset
        tokens = self.tokens.take(others, mode="clip")
        is_near = tokens["sentence"] == self.tokens["sentence"][positions]
        is_near &= (others >= 0) & (others < len(self.tokens))
        neighbours = np.empty(len(tokens), NEIGHBOUR)
        for field in ("word", "kind", "gap"):
            neighbours[field] = tokens[field]
        for field in ("case", "length"):
            neighbours[field] = self.words[field][tokens["word"]]
        neighbours[~is_near] = (0, NO_TOKEN, NEW_PARAGRAPH, UNCASED, 0)
        return neighbours

    def distinct_words(self) -> list[str]:
        """As they are read, in the order of `words`."""
        firsts = self.tokens[np.unique(self.tokens["word"], return_index=True)[1]]
        return [self._as_read[start:end] for start, end in firsts[["start", "end"]].tolist()]

    def uses(self, documents: Ints, stems: Ints) -> Mask:
        """Whether each document has a word with the stem beside it (its low 32 bits)."""
        wanted = self._stem_keys(documents, stems)
        found = np.searchsorted(self._stems, wanted).clip(max=len(self._stems) - 1)
        used: Mask = self._stems[found] == wanted
        return used

    @cached_property
    def terms(self) -> Ints:
        """A number for each token, the same for those of one stem in one document."""
        return number_keys(self._token_keys * BASE)[0]

    @cached_property
    def _bounds(self) -> tuple[Ints, Ints]:
        return self.tokens["start"].astype(np.int64), self.tokens["end"].astype(np.int64)

    @cached_property
    def _stems(self) -> Keys:
        return np.sort(self._token_keys)

    @cached_property
    def _token_keys(self) -> Keys:
        return self._stem_keys(self.tokens["document"], self.words["stem"][self.tokens["word"]])

    @staticmethod
    def _stem_keys(documents: Ints, stems: Ints) -> Keys:
        keys: Keys = documents.astype(np.uint64) << np.uint64(32) | stems.astype(np.uint32)
        return keys

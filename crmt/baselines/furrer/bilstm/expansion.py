"""Text with each short form replaced by its long form, and the way back."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from crmt.components.spans import whole_spans
from crmt.jit.types import Ints, Mask, Records
from crmt.text.abbreviations import SHORT
from crmt.text.batch import Batch


class Expansion(NamedTuple):
    """Expanded texts, aligned with the originals by groups of tokens.

    A group is a short form and its long form, or else one token. Its number is its first token's
    in the original.
    """

    texts: list[str]
    original_groups: Ints
    groups: Ints
    """The group of each token of `texts`."""
    is_inserted: Mask

    @classmethod
    def of(cls, batch: Batch, *, enabled: bool) -> Self:
        starts, ends, documents = (batch.tokens[field] for field in ("start", "end", "document"))
        original_groups, sizes = np.arange(len(starts)), np.ones(len(starts), np.int64)
        is_short = np.zeros(len(starts), bool)
        parts: list[list[str]] = [[] for _ in range(len(batch))]
        copied = batch.offsets[:-1].tolist()
        for first, limit, long_first, long_limit in _short_forms(batch) if enabled else ():
            document = documents[first]
            before = batch.text[copied[document] : starts[first]]
            parts[document] += before, batch.text[starts[long_first] : ends[long_limit - 1]]
            copied[document] = ends[limit - 1]
            original_groups[first:limit], sizes[first:limit] = first, 0
            sizes[first], is_short[first] = long_limit - long_first, True
        # The spaces keep a long form from running into its neighbours, so its tokens stay the same.
        texts = [
            " ".join([*own, batch.text[start : end - 1]])
            for own, start, end in zip(parts, copied, batch.offsets[1:].tolist(), strict=True)
        ]
        groups = np.arange(len(starts)).repeat(sizes)
        return cls(texts, original_groups, groups, is_short[groups])

    def move(self, spans: Records) -> Records:
        """Spans of the original as spans of `texts`. Of one with a gap, only the first piece."""
        first, last = (self.original_groups[at] for at in (spans["start"], spans["gap_start"] - 1))
        return whole_spans(self.groups.searchsorted(first), self.groups.searchsorted(last, "right"))

    @property
    def origins(self) -> Ints:
        """For each token of the original, the first token of its group in `texts`."""
        return self.groups.searchsorted(self.original_groups)


def _short_forms(batch: Batch) -> Iterator[tuple[int, int, int, int]]:
    """The bounds of each short form and its long form. It needs two characters and a capital."""
    tokens, free = batch.tokens, 0
    firsts = np.flatnonzero(batch.forms["role"] == SHORT)
    rows = batch.forms[firsts][["end", "other_start", "other_end"]].tolist()
    for first, (limit, long_first, long_limit) in zip(firsts.tolist(), rows, strict=True):
        text = batch.text[tokens["start"][first] : tokens["end"][limit - 1]]
        if first >= free and len(text) > 1 and not text.islower():
            yield first, limit, long_first, long_limit
            free = limit

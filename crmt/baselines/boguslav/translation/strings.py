"""Strings as the network sees them: UTF-8 bytes, numbered by an alphabet."""

from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np
import pyarrow as pa

from crmt.components.neural.batching import padded_ranges
from crmt.jit.types import Ints

PAD, UNKNOWN, START, END = range(4)
END_BYTE = 0
"""It closes every string in a trie."""
_SPECIAL = END + 1


def bytes_of(strings: pa.Array) -> tuple[Ints, Ints, Ints]:
    """The strings' bytes in one array, where each starts, and its length. No byte is copied."""
    strings = strings.cast(pa.large_binary())
    _, offsets, content = strings.buffers()
    bounds = np.frombuffer(offsets, np.int64)[strings.offset : strings.offset + len(strings) + 1]
    return np.frombuffer(content or b"", np.uint8)[: bounds[-1]], bounds[:-1], np.diff(bounds)


class Alphabet:
    def __init__(self, letters: Sequence[int]) -> None:
        self.letters = list(letters)
        self.symbols = np.full(256, UNKNOWN, np.int64)
        """The symbol of each byte."""
        self.symbols[self.letters] = np.arange(_SPECIAL, len(self))
        self.symbols[END_BYTE] = END

    @classmethod
    def of(cls, contents: Iterable[Ints]) -> Self:
        is_used = np.zeros(256, bool)
        for content in contents:
            is_used[content] = True
        is_used[END_BYTE] = False
        return cls(np.flatnonzero(is_used).tolist())

    def __len__(self) -> int:
        return _SPECIAL + len(self.letters)

    def encode(self, texts: Sequence[str]) -> tuple[Ints, Ints]:
        """A padded row of symbols for each text, closed by END, and the rows' lengths."""
        encoded = [text.encode(errors="replace") + bytes([END_BYTE]) for text in texts]
        lengths = np.array([len(each) for each in encoded], np.int64)
        positions, is_real = padded_ranges(np.cumsum(lengths) - lengths, lengths)
        symbols = self.symbols[np.frombuffer(b"".join(encoded), np.uint8)]
        return np.where(is_real, symbols[positions], PAD), lengths

    def decode(self, symbols: Iterable[int]) -> str:
        letters = bytes(self.letters[each - _SPECIAL] for each in symbols if each >= _SPECIAL)
        return letters.decode(errors="replace")

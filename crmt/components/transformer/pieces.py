"""A batch as an encoder sees it: a stream of word pieces, cut into windows."""

from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer

from crmt.components.neural.arrays import ranges
from crmt.jit.types import Ints, Mask, Records
from crmt.text.batch import Batch
from crmt.text.tokens import NEW_PARAGRAPH
from crmt.text.words import UPPER

# A token's shape is its letter case and what comes before it, which an encoder may not see.
# Shape 0 is for special pieces and padding.
_GAPS = NEW_PARAGRAPH + 1
SHAPES = 1 + (UPPER + 1) * _GAPS

# Pieces from `start` to `end` are encoded together, for the tokens that begin in its own stretch.
WINDOW = np.dtype([("start", "i8"), ("own_start", "i8"), ("own_end", "i8"), ("end", "i8")])


class Inputs(NamedTuple):
    ids: Ints
    """A row for each window."""
    shapes: Ints
    is_real: Mask
    firsts: Ints
    """For each of the windows' own tokens, its first piece in the flattened rows."""
    lasts: Ints
    token_shapes: Ints


class Pieces:
    def __init__(self, batch: Batch, tokeniser: Tokenizer) -> None:
        tokens = batch.tokens
        # Half a character cannot be handed to a tokeniser.
        text = batch.text.encode(errors="replace").decode()
        sentences = batch.arrays.sentences
        starts, ends = tokens["start"][sentences[:-1]], tokens["end"][sentences[1:] - 1]
        # A leading space makes a sentence's first word like any other, and never nothing.
        texts = [" " + text[a:b] for a, b in zip(starts.tolist(), ends.tolist(), strict=True)]
        encodings = tokeniser.encode_batch(texts, add_special_tokens=False)
        ids = [each.ids or [0] for each in encodings]
        counts = np.array([len(each) for each in ids], np.int64)
        self._ids = np.fromiter(chain.from_iterable(ids), np.int64)
        piece_ends = np.fromiter(
            (end for each in encodings for _, end in each.offsets or [(0, 2)]), np.int64
        ) + (starts - 1).repeat(counts)
        bounds = np.append(0, np.cumsum(counts))
        low, high = bounds[tokens["sentence"]], bounds[tokens["sentence"] + 1] - 1
        self._firsts = np.searchsorted(piece_ends, tokens["start"], side="right").clip(low, high)
        self._lasts = np.searchsorted(piece_ends, tokens["end"]).clip(self._firsts, high)
        cases = batch.words["case"][tokens["word"]].astype(np.int64)
        self._token_shapes = 1 + cases * _GAPS + tokens["gap"]
        owners = np.searchsorted(self._lasts, np.arange(len(self._ids)))
        self._shapes = self._token_shapes[owners.clip(max=len(tokens) - 1)]
        documents = tokens["document"][sentences[:-1]]
        self._documents = bounds[np.searchsorted(documents, np.arange(len(batch) + 1))]
        self._before, self._after = special_pieces(tokeniser)

    def room(self, window: int) -> int:
        return window - len(self._before) - len(self._after)

    def reading_windows(self, window: int) -> Records:
        """Windows that overlap, so that each token is read with context on both sides."""
        room = self.room(window)
        margin = room // 8
        rows = []
        for first, last in pairwise(self._documents.tolist()):
            own_start = first
            while own_start < last:
                start = max(first, min(own_start - margin, last - room))
                end = min(start + room, last)
                own_end = last if end == last else end - margin
                rows.append((start, own_start, own_end, end))
                own_start = own_end
        return np.array(rows, WINDOW)

    def training_windows(self, window: int, generator: np.random.Generator) -> Records:
        """Windows that do not overlap. Each call gives as many, at a new random offset."""
        room = self.room(window)
        rows = []
        for first, last in pairwise(self._documents.tolist()):
            count = -(-(last - first) // room)
            shift = int(generator.integers(count * room - (last - first) + 1))
            cuts = (first - shift + room * np.arange(count + 1)).clip(first, last)
            rows += [(start, start, end, end) for start, end in pairwise(cuts.tolist())]
        return np.array(rows, WINDOW)

    def inputs(self, windows: Records) -> tuple[Inputs, Ints]:
        """What the network takes for some windows, and the tokens that it answers for."""
        lengths, lead = windows["end"] - windows["start"], len(self._before)
        steps = np.arange(lead + lengths.max() + len(self._after)) - lead
        is_text = (steps >= 0) & (steps < lengths[:, None])
        positions = (windows["start"][:, None] + steps) * is_text
        ids = self._ids[positions] * is_text
        ids[:, :lead] = self._before
        for offset, special in enumerate(self._after):
            ids[np.arange(len(ids)), lead + lengths + offset] = special
        is_real = steps < lengths[:, None] + len(self._after)
        low, high = (np.searchsorted(self._firsts, windows[f]) for f in ("own_start", "own_end"))
        tokens, rows = ranges(low, high - low)
        origins = rows * len(steps) + lead - windows["start"][rows]
        lasts = np.minimum(self._lasts[tokens], windows["end"][rows] - 1)
        return Inputs(
            ids,
            self._shapes[positions] * is_text,
            is_real,
            origins + self._firsts[tokens],
            origins + lasts,
            self._token_shapes[tokens],
        ), tokens


def special_pieces(tokeniser: Tokenizer) -> tuple[list[int], list[int]]:
    """What the encoder expects before and after a text."""
    encoding = tokeniser.encode("a")
    own = [position for position, text in enumerate(encoding.sequence_ids) if text is not None]
    return encoding.ids[: own[0]], encoding.ids[own[-1] + 1 :]

"""Documents and the concept mentions in them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

Span = tuple[int, int]
"""Start and exclusive end, in Unicode code points."""

GAP = " ... "


@dataclass(frozen=True, slots=True)
class Mention:
    """A concept named in a text. A discontinuous mention has several spans, in text order."""

    set: str
    concept: str
    label: str
    spans: tuple[Span, ...]
    text: str
    score: float = 1.0

    @property
    def start(self) -> int:
        return self.spans[0][0]

    @property
    def end(self) -> int:
        return self.spans[-1][1]

    def to_dict(self) -> dict[str, Any]:
        return {
            "set": self.set,
            "concept": self.concept,
            "label": self.label,
            "spans": [list(span) for span in self.spans],
            "text": self.text,
            "score": self.score,
        }


@dataclass(frozen=True, slots=True)
class Document:
    """A text with its id, its mentions and whatever its file said about it."""

    id: str
    text: str
    mentions: tuple[Mention, ...] = ()
    metadata: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def to_dict(self) -> dict[str, Any]:
        """The JSON document that `--format jsonl` writes and the server returns."""
        record: dict[str, Any] = {
            "id": self.id,
            "text": self.text,
            "mentions": [mention.to_dict() for mention in self.mentions],
        }
        if self.metadata:
            record["metadata"] = dict(self.metadata)
        return record


def covered_text(text: str, spans: Iterable[Span]) -> str:
    """The source slices of a mention, joined as `Mention.text` holds them."""
    return GAP.join(text[start:end] for start, end in spans)

"""Documents and the concept mentions in them."""

import pkgutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

Span = tuple[int, int]
"""Start and exclusive end, in Unicode code points."""

GAP = " ... "
NO_ID = "-"
"""The concept of a mention that its annotators could not link."""


@dataclass(frozen=True, slots=True)
class Mention:
    """A concept named in a text. A discontinuous mention has several spans, in text order."""

    set: str
    concept: str
    label: str
    spans: tuple[Span, ...]
    text: str
    score: float = 1.0
    negated: bool | None = None
    """None unless negation was asked for."""
    mapped: tuple[str, ...] | None = None
    """Its ids in another vocabulary; None unless they were asked for."""

    @property
    def start(self) -> int:
        return self.spans[0][0]

    @property
    def end(self) -> int:
        return self.spans[-1][1]

    def to_dict(self) -> dict[str, Any]:
        record = {
            "set": self.set,
            "concept": self.concept,
            "label": self.label,
            "spans": [list(span) for span in self.spans],
            "text": self.text,
            "score": self.score,
        }
        if self.negated is not None:
            record["negated"] = self.negated
        if self.mapped is not None:
            record["mapped"] = list(self.mapped)
        return record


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

    def sentence(self, mention: Mention) -> str:
        """The sentence that a mention is in."""
        # By name, as every package imports this module and it may import none.
        around = pkgutil.resolve_name("crmt.text.sentences:sentence_around")
        return self.text[slice(*around(self.text, mention.start, mention.end))]

    def section(self, mention: Mention) -> str | None:
        """The name of the section that a mention starts in, if the file had sections."""
        sections = self.metadata.get("sections") or ()
        names = [each["name"] for each in sections if each["start"] <= mention.start < each["end"]]
        return names[-1] if names else None

    def _repr_html_(self) -> str:
        """How Jupyter draws it."""
        return str(pkgutil.resolve_name("crmt.formats.html_text:to_html")(self))


def further_fields(mention: Mention) -> dict[str, str]:
    """`negated` and `mapped` as text, if the mention has them."""
    fields = {} if mention.negated is None else {"negated": str(mention.negated).lower()}
    return fields if mention.mapped is None else fields | {"mapped": "|".join(mention.mapped)}


def covered_text(text: str, spans: Iterable[Span]) -> str:
    """The source slices of a mention, joined as `Mention.text` holds them."""
    return GAP.join(text[start:end] for start, end in spans)

"""What the formats that keep annotations apart from the text have in common."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from crmt.document import GAP, Mention, Span, covered_text

LINE_BREAKS = "\t\n\v\f\r\x1c\x1d\x1e\x85\u2028\u2029"
_LINE_BREAK = re.compile(f"[{LINE_BREAKS}]")


def flatten(text: str) -> str:
    """Tabs and line breaks as spaces, one for one, so that offsets hold."""
    return _LINE_BREAK.sub(" ", text)


def stated_mention(
    text: str,
    spans: Iterable[Span],
    quoted: str,
    *,
    set_name: str,
    concept: str,
    label: str = "",
    score: float = 1.0,
) -> Mention:
    """A mention as a file states it.

    Where the offsets do not lead to the `quoted` words, the mention keeps those words as its
    text. So `mention.text != covered_text(text, mention.spans)` finds wrong offsets.
    """
    spans = tuple(sorted(spans))
    covered = covered_text(text, spans)
    agrees = not quoted or _letters(quoted) == _letters(covered)
    return Mention(set_name, concept, label, spans, covered if agrees else quoted, score)


def _letters(text: str) -> str:
    # Formats differ in how they join the pieces of a mention.
    return "".join(text.replace(GAP.strip(), "").split())


class Annotation(NamedTuple):
    place: str
    """The file and the line or id, for messages."""
    concept: str
    label: str
    spans: tuple[Span, ...]
    quote: str = ""
    """What the file says that the spans cover, if it says."""
    kind: str = ""
    """The file's own type for it, such as `Disease`."""

"""Annotations as a corpus file states them, and their check against the text."""

import logging
from collections.abc import Iterable, Sequence

from crmt.document import GAP, Mention, Span, covered_text
from crmt.formats._io.standoff import Annotation
from crmt.ids import to_curie

logger = logging.getLogger(__name__)

PLACES_SHOWN = 5


def merge_spans(spans: Iterable[Span]) -> tuple[Span, ...]:
    """The spans in text order, with those that overlap or repeat made one."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return tuple(merged)


def check_annotations(
    annotations: Iterable[Annotation], text: str, set_name: str
) -> tuple[tuple[Mention, ...], list[str]]:
    """The distinct mentions in text order, and a line on each annotation that misses its text."""
    mentions: dict[tuple[tuple[Span, ...], str], Mention] = {}
    faults = []
    for annotation in annotations:
        if fault := _fault(annotation, text):
            faults.append(f"{annotation.place}: {fault}")
            continue
        spans, concept = merge_spans(annotation.spans), to_curie(annotation.concept)
        mention = Mention(set_name, concept, annotation.label, spans, covered_text(text, spans))
        mentions.setdefault((spans, concept), mention)
    return tuple(mentions[key] for key in sorted(mentions)), faults


def as_stated(mention: Mention, place: str) -> Annotation:
    """A mention from a stand-off reader, whose text is the file's own where the two differ."""
    return Annotation(
        place, mention.concept, mention.label, mention.spans, mention.text, mention.set
    )


def warn_of(faults: Sequence[str], what: str) -> None:
    """One warning that counts the faults and locates the first few."""
    if faults:
        lines = [f"{what}: {len(faults)}", *faults[:PLACES_SHOWN]]
        if len(faults) > PLACES_SHOWN:
            lines.append(f"and {len(faults) - PLACES_SHOWN} more")
        logger.warning("\n  ".join(lines))


def _fault(annotation: Annotation, text: str) -> str | None:
    if not annotation.spans:
        return "it has no span"
    if not annotation.concept:
        return "it has no concept"
    for start, end in annotation.spans:
        if not 0 <= start < end <= len(text):
            return f"{start}-{end} is not a span of a text of {len(text)} characters"
    if not (quote := _squeeze(annotation.quote)):
        return None
    orders = (annotation.spans, sorted(annotation.spans), merge_spans(annotation.spans))
    if quote in (_squeeze(covered_text(text, spans)) for spans in orders):
        return None
    offsets = ", ".join(f"{start}-{end}" for start, end in annotation.spans)
    return f"{offsets} is {covered_text(text, annotation.spans)!r}, not {annotation.quote!r}"


def _squeeze(quote: str) -> str:
    # Formats differ in how they join the parts of a mention, and in what a line break becomes.
    return "".join(quote.replace(GAP.strip(), "").split())

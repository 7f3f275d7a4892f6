"""Reading BioC, in XML and JSON. Passages are placed so that the file's offsets still hold."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from crmt.document import Document, Mention, Span
from crmt.errors import CrmtError
from crmt.formats._io.limits import check_document_size
from crmt.formats._io.markup import Element, inner_text, records
from crmt.formats._io.source import Source
from crmt.formats._io.standoff import stated_mention

Node = Mapping[str, Any]
"""A document, passage, sentence or annotation, in BioC's JSON shape."""

ROOTS = ("collection",)
OFFSET_UNIT = "offset_unit"
"""The infon in which our own files state how they count."""

_CONCEPT_KEYS = ("identifier", "concept", "conceptid", "cui", "mesh", "ncbigene", "id", "type")


@dataclass(frozen=True)
class _Piece:
    """A passage's or a sentence's text, at the offset that the file gives it."""

    passage: int
    offset: int
    text: str


def read_xml(source: Source, *, annotations: bool) -> Iterator[Document]:
    for count, element in enumerate(records(source, ["{*}document"], ROOTS), 1):
        place = f"{source.name}, line {element.sourceline}"
        yield from_json(_node(element), place, f"{source.stem}-{count}", annotations=annotations)


def from_json(record: Node, place: str, fallback_id: str, *, annotations: bool) -> Document:
    try:
        return _document(record, place, fallback_id, annotations)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise CrmtError(
            f"{place}: this is not a valid BioC document. Each passage needs its text as a string, "
            "and each offset and length must be a whole number."
        ) from error


def _node(element: Element) -> Node:
    node: dict[str, Any] = {
        name: inner_text(child)
        for name in ("id", "offset", "text")
        if (child := element.find("{*}" + name)) is not None
    }
    node["infons"] = {each.get("key"): inner_text(each) for each in element.iterfind("{*}infon")}
    node["locations"] = [dict(each.attrib) for each in element.iterfind("{*}location")]
    for name in ("passage", "sentence", "annotation"):
        node[name + "s"] = [_node(child) for child in element.iterfind("{*}" + name)]
    return node


def _document(record: Node, place: str, fallback_id: str, keep_annotations: bool) -> Document:
    passages = record["passages"]
    pieces: list[_Piece] = []
    # Each annotation, with the pieces among which to look for it.
    annotations = [(each, slice(None)) for each in record.get("annotations") or ()]
    for index, passage in enumerate(passages):
        first = len(pieces)
        sentences = passage.get("sentences") or ()
        for node in [passage] if passage.get("text") else sentences:
            pieces.append(_Piece(index, _whole(node.get("offset") or 0), node.get("text") or ""))
        for node in (passage, *sentences):
            annotations += (
                (each, slice(first, len(pieces))) for each in node.get("annotations") or ()
            )
    stated_unit = (record.get("infons") or {}).get(OFFSET_UNIT)
    in_bytes = stated_unit != "code points" and _counts_bytes(pieces, annotations)
    text, starts = _lay_out(pieces, in_bytes, place)
    extents: dict[int, Span] = {}
    for piece, start in zip(pieces, starts, strict=True):
        extents[piece.passage] = extents.get(piece.passage, (start,))[0], start + len(piece.text)
    names = [at.get("sectiontype") or at.get("type") or "passage" for at in map(_infons, passages)]
    sections = [
        {"name": names[index], "start": start, "end": end}
        for index, (start, end) in extents.items()
    ]
    mentions = [
        _mention(annotation, text, spans)
        for annotation, among in (annotations if keep_annotations else ())
        if (spans := _spans(annotation, pieces[among], starts[among], in_bytes))
    ]
    document_id = (record.get("id") or "").strip() or fallback_id
    return Document(document_id, text, tuple(mentions), {"sections": sections})


def _counts_bytes(pieces: Sequence[_Piece], annotations: Sequence[tuple[Node, slice]]) -> bool:
    """Whether offsets count UTF-8 bytes, as specified, or code points, as in most files."""
    if all(piece.text.isascii() for piece in pieces):
        return False
    votes = 0
    for annotation, among in annotations:
        quoted = annotation.get("text") or ""
        for offset, length in _locations(annotation):
            if pieces[among]:
                piece = pieces[among][_holder(pieces[among], offset)]
                window = slice(offset - piece.offset, offset - piece.offset + length)
                as_bytes = piece.text.encode()[window].decode(errors="replace")
                votes += _quotes(quoted, as_bytes) - _quotes(quoted, piece.text[window])
    if votes:
        return votes > 0
    gaps = [(b.offset - a.offset, a.text) for a, b in pairwise(pieces) if not a.text.isascii()]
    return any(step > len(text) + 1 for step, text in gaps) and all(
        0 <= step - len(text.encode()) <= 2 for step, text in gaps
    )


def _quotes(quoted: str, found: str) -> int:
    return 2 if found == quoted else int(bool(found.strip()) and found in quoted)


def _lay_out(pieces: Sequence[_Piece], in_bytes: bool, place: str) -> tuple[str, list[int]]:
    """The text, and where each piece starts in it. Gaps become a line break and spaces."""
    parts: list[str] = []
    starts = []
    length = file_end = 0
    previous = None
    for piece in pieces:
        gap = piece.offset - file_end
        if gap < 0:  # overlapping offsets, often all zero: the pieces simply follow each other
            gap = 1 if previous else 0
        check_document_size(length + gap + len(piece.text), place)
        new_passage = previous is not None and previous.passage != piece.passage
        parts += ["\n".ljust(gap) if gap and new_passage else " " * gap, piece.text]
        starts.append(length + gap)
        length += gap + len(piece.text)
        file_end = piece.offset + len(piece.text.encode() if in_bytes else piece.text)
        previous = piece
    return "".join(parts), starts


def _spans(
    annotation: Node, pieces: Sequence[_Piece], starts: Sequence[int], in_bytes: bool
) -> list[Span]:
    def position(offset: int) -> int:
        if not pieces:
            return offset
        index = _holder(pieces, offset)
        inside = offset - pieces[index].offset
        if in_bytes and inside > 0:
            before = pieces[index].text.encode()[:inside]
            inside -= len(before) - len(before.decode(errors="ignore"))
        return starts[index] + inside

    return [(position(start), position(start + size)) for start, size in _locations(annotation)]


def _locations(annotation: Node) -> list[tuple[int, int]]:
    return [
        (_whole(at["offset"]), _whole(at["length"])) for at in annotation.get("locations") or ()
    ]


def _holder(pieces: Sequence[_Piece], offset: int) -> int:
    return max((index for index, piece in enumerate(pieces) if piece.offset <= offset), default=0)


def _mention(annotation: Node, text: str, spans: Sequence[Span]) -> Mention:
    infons = _infons(annotation)
    concepts = (infons[key] for key in _CONCEPT_KEYS if infons.get(key, "") not in ("", "-"))
    score = infons.get("score", "")
    return stated_mention(
        text,
        spans,
        annotation.get("text") or "",
        set_name=infons.get("type", ""),
        concept=next(concepts, ""),
        label=infons.get("label") or infons.get("name", ""),
        score=float(score) if re.fullmatch(r"[01](\.[0-9]+)?", score) else 1.0,
    )


def _infons(node: Node) -> dict[str, str]:
    return {
        re.sub("[^a-z]", "", str(key).lower()): value.strip()
        for key, value in (node.get("infons") or {}).items()
        if isinstance(value, str)
    }


def _whole(number: str | int) -> int:
    return int(str(number).removesuffix(".0"))

"""PubAnnotation JSON: an object per document, in a list or one a line."""

from collections.abc import Iterable, Sequence
from typing import Any, TextIO

from crmt.document import Document, further_fields
from crmt.formats.jsonl import to_json, write_list


def write(documents: Iterable[Document], file: TextIO, sets: Sequence[str]) -> None:
    write_list(map(_document, documents), file)
    file.write("\n")


def write_lines(documents: Iterable[Document], file: TextIO, sets: Sequence[str]) -> None:
    """The form that PubAnnotation's uploader takes."""
    file.writelines(to_json(_document(document)) + "\n" for document in documents)


def _document(document: Document) -> dict[str, Any]:
    denotations: list[dict[str, Any]] = []
    relations: list[dict[str, Any]] = []
    attributes: list[dict[str, Any]] = []

    def add(items: list[dict[str, Any]], prefix: str, **fields: Any) -> str:
        items.append({"id": f"{prefix}{len(items) + 1}", **fields})
        return f"{prefix}{len(items)}"

    for mention in document.mentions:
        # PubAnnotation's chaining model: the last piece has the concept, and points to the others.
        piece = ""
        for index, (start, end) in enumerate(mention.spans, 1):
            meaning = mention.concept if index == len(mention.spans) else "_FRAGMENT"
            previous = piece
            piece = add(denotations, "T", span={"begin": start, "end": end}, obj=meaning)
            if previous:
                add(relations, "R", subj=piece, pred="_lexicallyChainedTo", obj=previous)
        for name in ("set", "label", "score"):
            add(attributes, "A", subj=piece, pred=name, obj=getattr(mention, name))
        for name, value in further_fields(mention).items():
            add(attributes, "A", subj=piece, pred=name, obj=value)
    return {
        "sourcedb": _database(document),
        "sourceid": document.id,
        "text": document.text,
        "denotations": denotations,
        "relations": relations,
        "attributes": attributes,
    }


def _database(document: Document) -> str:
    if "journal" in document.metadata and document.id.removeprefix("PMC").isdecimal():
        return "PMC" if document.id.startswith("PMC") else "PubMed"
    return "crmt"

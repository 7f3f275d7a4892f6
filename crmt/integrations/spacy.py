"""The spaCy component `crmt`, which spaCy finds through an entry point."""

from collections.abc import Iterable, Iterator

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch

from crmt.document import Document
from crmt.pipeline.annotator import Annotator, load


@Language.factory("crmt", assigns=["doc.spans"])  # type: ignore[untyped-decorator]
def make_component(
    nlp: Language,
    name: str,
    model: str | None = None,
    sets: str | list[str] | None = None,
    min_score: float | dict[str, float] | None = None,
    overrides: str | None = None,
    negation: bool = False,
    map_to: str | None = None,
    mappings: str | None = None,
) -> "Component":
    annotator = load(
        model,
        sets=sets,
        min_score=min_score,
        overrides=overrides,
        negation=negation,
        map_to=map_to,
        mappings=mappings,
    )
    return Component(annotator, name)


class Component:
    """Puts all mentions in the span group of its name, and each set's in one of the set's name."""

    def __init__(self, annotator: Annotator, name: str) -> None:
        self._annotator, self._name = annotator, name

    def __call__(self, doc: Doc) -> Doc:
        return self._mark(doc, self._annotator.annotate(doc.text))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 1000) -> Iterator[Doc]:
        for batch in minibatch(docs, batch_size):
            annotated = self._annotator.annotate_many([doc.text for doc in batch])
            yield from map(self._mark, batch, annotated)

    def _mark(self, doc: Doc, document: Document) -> Doc:
        spans, records = [], []
        for each in document.mentions:
            # spaCy's tokens may be wider than a mention, and its spans have no gaps.
            span = doc.char_span(each.start, each.end, each.set, each.concept, None, "expand")
            if span is not None:
                spans.append(span)
                records.append(each.to_dict())
        doc.spans[self._name] = spans
        doc.spans[self._name].attrs["mentions"] = records
        for name in self._annotator.sets:
            own = [at for at, span in enumerate(spans) if span.label_ == name]
            doc.spans[name] = [spans[at] for at in own]
            doc.spans[name].attrs["mentions"] = [records[at] for at in own]
        return doc

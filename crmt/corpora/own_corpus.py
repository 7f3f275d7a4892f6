"""A user's own annotated files as a corpus of one set, checked against texts and ontology."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from crmt.corpora.annotated_files import AnnotatedText, read_annotated_texts
from crmt.corpora.gold import check_annotations, warn_of
from crmt.document import Document
from crmt.errors import CrmtError
from crmt.formats._io.standoff import Annotation
from crmt.ids import prefix, to_curie
from crmt.ontology.selection import Selection, main_prefixes
from crmt.ontology.terms import Ontology
from crmt.ontology.vocabulary import Vocabulary
from crmt.sets import SetRules

# How PubTator and BioC corpora say that a mention has no concept, or several.
_NO_CONCEPT = ("", "-", "-1")
_SEVERAL_CONCEPTS = re.compile(r"[|+;,]")


@dataclass(frozen=True)
class OwnCorpus:
    path: Path
    set_name: str
    ontology: Vocabulary
    by_id: Mapping[str, Document]

    @property
    def sets(self) -> tuple[str, ...]:
        return (self.set_name,)

    @property
    def default_sets(self) -> tuple[str, ...]:
        return self.sets

    @property
    def training_ids(self) -> tuple[str, ...]:
        return tuple(self.by_id)

    @property
    def test_ids(self) -> tuple[str, ...]:
        return tuple(self.by_id)

    def documents(self, set_name: str, ids: Iterable[str]) -> list[Document]:
        try:
            return [self.by_id[document_id] for document_id in ids]
        except KeyError as error:
            raise CrmtError(
                f"{self.path} has no document {error}. Use ids like {next(iter(self.by_id))!r}."
            ) from None

    def treebank(self, ids: Iterable[str]) -> tuple[Path, ...]:
        return ()

    def rules(self, set_name: str) -> SetRules:
        return SetRules()

    def vocabulary(self, set_name: str) -> Vocabulary:
        return self.ontology


def read_own_corpus(
    path: Path, vocabulary: Vocabulary, set_name: str, encoding: str | None = None
) -> OwnCorpus:
    """Read and check a corpus. Its faults are counted and located in warnings."""
    texts = merged_texts(read_annotated_texts(path, set_name, vocabulary.files, encoding))
    stated = [annotation for text in texts for annotation in text.annotations]
    if not stated:
        raise CrmtError(
            f"{path}: there are no annotations here. Give a CRAFT folder, or files in brat, "
            "BioNLP, BioC, PubTator, CoNLL or Knowtator form."
        )
    ontology, files = vocabulary.read(), " or ".join(file.name for file in vocabulary.files)
    concepts = _Concepts(ontology, {annotation.concept for annotation in stated})
    if not (kinds := _kinds_in_ontology(stated, concepts)):
        raise CrmtError(
            f"{path}: none of its ids, such as {stated[0].concept!r}, is in {files}, "
            f"whose ids are like {next(iter(ontology.terms))!r}. Check --ontology."
        )
    documents, faults, unknown = {}, [], []
    for text in texts:
        annotations = [
            annotation._replace(concept=concepts.current.get(name, name))
            for annotation in text.annotations
            if _kind(annotation) in kinds
            for name in concept_names(annotation.concept)
        ]
        mentions, new_faults = check_annotations(annotations, text.text, set_name)
        documents[text.id] = Document(text.id, text.text, mentions)
        faults += new_faults
        unknown += [
            f"{text.file}, document {text.id}: {mention.concept} at {mention.start}-{mention.end}"
            for mention in mentions
            if mention.concept not in concepts.current
        ]
    if not any(document.mentions for document in documents.values()):
        raise CrmtError(
            f"{path}: no annotation fits its text. Check that the texts are the ones that were "
            f"annotated. The first fault: {faults[0]}"
        )
    warn_of(faults, "annotations left out because of wrong offsets or no concept")
    warn_of(unknown, f"annotations whose id is not a current class of {files}")
    vocabulary = replace(vocabulary, selection=Selection(concepts.prefixes))
    return OwnCorpus(path, set_name, vocabulary, documents)


class _Concepts:
    """The current id of each id that a corpus uses, however it spells it."""

    def __init__(self, ontology: Ontology, stated: Iterable[str]) -> None:
        names = {name for concept in stated for name in concept_names(concept)}
        # Imported classes are the set's own if its annotators used them.
        used = {prefix(name) for name in names if name in ontology.terms}
        self.prefixes = tuple(sorted(used.union(main_prefixes(ontology))))
        terms = Selection(self.prefixes).apply(ontology).terms
        known = {alias: term.id for term in terms.values() for alias in term.aliases}
        known.update(zip(terms, terms, strict=True))
        self.current: dict[str, str] = {}
        for name in names:
            found = {known[spelling] for spelling in self._spellings(name) if spelling in known}
            if concept := known.get(name) or (found.pop() if len(found) == 1 else None):
                self.current |= {name: concept, concept: concept}

    def _spellings(self, name: str) -> Iterable[str]:
        """With its prefix in another case, joined by an underscore, missing or superfluous."""
        for own in self.prefixes:
            if not own:
                yield name.partition(":")[2]
            elif name.lower().startswith((f"{own.lower()}:", f"{own.lower()}_")):
                yield f"{own}:{name[len(own) + 1 :]}"
            elif ":" not in name:
                yield f"{own}:{name}"


def concept_names(concept: str) -> list[str]:
    names = (to_curie(name.strip()) for name in _SEVERAL_CONCEPTS.split(concept))
    return [name for name in names if name not in _NO_CONCEPT] or [""]


def _kind(annotation: Annotation) -> str:
    return annotation.kind or prefix(to_curie(annotation.concept)) or annotation.concept


def _kinds_in_ontology(annotations: Sequence[Annotation], concepts: _Concepts) -> set[str]:
    """A corpus may also mark other things: chemicals, say, beside the diseases to be learned."""
    kinds = {
        _kind(annotation)
        for annotation in annotations
        if any(name in concepts.current for name in concept_names(annotation.concept))
    }
    others = [annotation for annotation in annotations if _kind(annotation) not in kinds]
    first = {_kind(annotation): annotation.place for annotation in reversed(others)}
    if kinds:
        counts = Counter(map(_kind, others)).most_common()
        warn_of(
            [f"{count} of {kind!r}, the first in {first[kind]}" for kind, count in counts],
            "kinds of annotation left out because none of their ids is in the ontology",
        )
    return kinds


def merged_texts(texts: Iterable[AnnotatedText]) -> list[AnnotatedText]:
    by_id: dict[str, AnnotatedText] = {}
    for text in texts:
        if earlier := by_id.get(text.id):
            if earlier.text != text.text:
                raise CrmtError(
                    f"{text.file}: its document {text.id!r} has the id of another text, in "
                    f"{earlier.file}. Rename one of them."
                )
            text = replace(earlier, annotations=[*earlier.annotations, *text.annotations])
        by_id[text.id] = text
    return list(by_id.values())

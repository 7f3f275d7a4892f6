"""Scoring a model on a collection of corpora: each corpus apart, beside its published figure."""

import json
import logging
from collections.abc import Sequence
from functools import partial
from statistics import mean
from typing import TYPE_CHECKING, Any, NamedTuple

from crmt.corpora.collection import Collection
from crmt.corpora.description import SPLITS, Split
from crmt.document import Document
from crmt.errors import CrmtError
from crmt.scoring.documents import DocumentScores, score_documents

if TYPE_CHECKING:
    from crmt.pipeline.annotator import Annotator

logger = logging.getLogger(__name__)


class CorpusReport(NamedTuple):
    set: str
    corpus: str
    documents: int
    scores: DocumentScores
    published: tuple[float, str] | None

    def to_dict(self) -> dict[str, Any]:
        parts = zip(("document", "mention", "known_ids"), self.scores, strict=True)
        published = self.published and dict(zip(("f1", "system"), self.published, strict=True))
        return {
            "documents": self.documents,
            **{
                name: {"precision": c.precision, "recall": c.recall, "f1": c.f1}
                for name, c in parts
            },
            "published": published,
        }


def evaluate(
    corpora: Collection, annotator: "Annotator", split: Split, ids: Sequence[str] | None = None
) -> list[CorpusReport]:
    """With `ids`, those documents are scored, whichever split they are in."""
    # One corpus's development split holds some of another's test documents.
    wanted = set(ids or corpora.ids_of(split, without=() if split == "test" else ("test",)))
    reports = []
    for name in annotator.sets:
        for corpus in corpora.corpora_of(name):
            every = [d for s in (SPLITS if ids else [split]) for d in corpora.gold(corpus, name, s)]
            if not (gold := [document for document in every if document.id in wanted]):
                continue
            if seen := {each.id for each in gold}.intersection(annotator.training_documents(name)):
                logger.warning(
                    "%s was trained on %d of these documents of %s, so its score is too high",
                    *(name, len(seen), corpus),
                )
            texts = (Document(each.id, each.text) for each in gold)
            found = [
                [m for m in d.mentions if m.set == name] for d in annotator.annotate_many(texts)
            ]
            scores = score_documents(gold, found, partial(annotator.current_id, name))
            published = corpora.description.corpora[corpus].published.get(name)
            is_comparable = split == "test" and not ids
            reports.append(
                CorpusReport(name, corpus, len(gold), scores, published if is_comparable else None)
            )
    if not reports:
        raise CrmtError(f"no corpus of {', '.join(annotator.sets)} has such {split} documents.")
    return reports


def cross_validate(
    corpora: Collection, set_name: str, ids: Sequence[str], recipe: str, folds: int
) -> CorpusReport:
    """One report for all the set's corpora."""
    from crmt.training import train

    gold = corpora.documents(set_name, ids)
    annotated = train.cross_validate(corpora, set_name, recipe=recipe, documents=ids, folds=folds)
    terms = corpora.vocabulary(set_name).concepts().terms
    current = {alias: term.id for term in reversed(terms.values()) for alias in term.aliases}
    current.update(zip(terms, terms, strict=True))
    scores = score_documents(gold, [each.mentions for each in annotated], current.get)
    return CorpusReport(set_name, "all", len(gold), scores, None)


def as_json(reports: Sequence[CorpusReport]) -> str:
    by_set: dict[str, Any] = {report.set: {} for report in reports}
    for report in reports:
        by_set[report.set][report.corpus] = report.to_dict()
    return json.dumps(by_set, indent=2)


def as_table(reports: Sequence[CorpusReport]) -> str:
    header = ["Set", "Corpus", "Precision", "Recall", "Document F1", "Known ids", "Mention F1"]
    figures = [
        (ids.precision, ids.recall, ids.f1, known_ids.f1, mentions.f1)
        for ids, mentions, known_ids in (report.scores for report in reports)
    ]
    rows = [
        [
            r.set,
            r.corpus,
            *(f"{x:.3f}" for x in own),
            "{:.3f}, {}".format(*r.published) if r.published else "",
        ]
        for r, own in zip(reports, figures, strict=True)
    ]
    rows.append(["mean", "", *(f"{mean(column):.3f}" for column in zip(*figures, strict=True)), ""])
    rows.insert(0, [*header, "Published document F1"])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)

"""The general corpora's metrics: the ids of each document, and mentions by their exact extent."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from crmt.document import NO_ID, Document, Mention, Span
from crmt.scoring.metric import Counts


class DocumentScores(NamedTuple):
    ids: Counts
    """Each document's distinct ids, micro-averaged. One that the vocabulary lacks is a miss."""
    mentions: Counts
    """The exact extent, with any one of the gold mention's ids."""
    known_ids: Counts
    """As `ids`, less the gold ids that the vocabulary lacks, and the links made in their place."""


def score_documents(
    gold: Sequence[Document],
    predicted: Sequence[Iterable[Mention]],
    current: Callable[[str], str | None],
) -> DocumentScores:
    """`current` gives the id that a gold id has in the vocabulary, if it has one."""
    ids, mentions, known_ids = Counts(), Counts(), Counts()
    for document, own in zip(gold, map(list, predicted), strict=True):
        by_extent: dict[Span, set[str]] = defaultdict(set)
        lacking = set()
        for mention in document.mentions:
            if mention.concept != NO_ID:
                concept = current(mention.concept)
                by_extent[mention.start, mention.end].add(concept or mention.concept)
                lacking |= set() if concept else {mention.concept}
        wanted = set().union(*by_extent.values())
        ids += _compare(wanted, {each.concept for each in own})
        extents = {(m.start, m.end) for m in own}
        right = {(m.start, m.end) for m in own if m.concept in by_extent.get((m.start, m.end), ())}
        unlinked = {(m.start, m.end) for m in document.mentions} - set(by_extent)
        mentions += Counts(len(right), len(right), len(by_extent), len(extents - unlinked))
        beyond = {extent for extent, concepts in by_extent.items() if concepts <= lacking}
        judged = {m.concept for m in own if (m.start, m.end) not in beyond}
        known_ids += _compare(wanted - lacking, judged)
    return DocumentScores(ids, mentions, known_ids)


def _compare(gold: set[str], predicted: set[str]) -> Counts:
    return Counts(len(gold & predicted), len(gold & predicted), len(gold), len(predicted))

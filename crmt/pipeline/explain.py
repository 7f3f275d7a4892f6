"""Why a mention got its concept."""

from bisect import bisect
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from crmt.components.ranker.linker import Links, Ranker
from crmt.components.ranker.reasons import reasons_for
from crmt.components.spans import LinkedSpans
from crmt.components.transformer.stacked import Stacked
from crmt.document import Mention
from crmt.ontology.index import Index
from crmt.pipeline.detect_and_link import DetectAndLink
from crmt.pipeline.recogniser import Recogniser
from crmt.stages.overrides import Overrides
from crmt.text.batch import Batch

_MOST_SHOWN = 5


class Candidate(NamedTuple):
    concept: str
    label: str
    score: float
    reasons: tuple[str, ...]


class Explanation(NamedTuple):
    mention: Mention
    candidates: list[Candidate]
    """Best first. The first is the mention's own concept."""


class Blocked(Explanation):
    """A mention that an override dropped. Its first reason names the rule."""


def with_overrides(
    before: list[Explanation], after: list[Mention], overrides: Overrides | None
) -> list[Explanation]:
    """The explanations of the final mentions, and then of those that were blocked."""
    earlier = {(each.mention.set, each.mention.spans): each for each in before}
    if not overrides:
        return [Explanation(new, old.candidates) for old, new in zip(before, after, strict=True)]
    explained: list[Explanation] = []
    for mention in after:
        old = earlier.pop((mention.set, mention.spans), None)
        candidates = old.candidates if old else []
        if rule := overrides.rule_for(mention.set, mention.text, mention.concept):
            own = Candidate(mention.concept, mention.label, mention.score, (str(rule),))
            candidates = [own, *(each for each in candidates if each.concept != own.concept)]
        explained.append(Explanation(mention, candidates))
    for mention, (own, *rivals) in earlier.values():
        if rule := overrides.rule_for(mention.set, mention.text, mention.concept):
            own = own._replace(reasons=(str(rule), *own.reasons))
            explained.append(Blocked(mention, [own, *rivals]))
    return explained


def weigh(
    recogniser: Recogniser, batch: Batch, min_score: float | None
) -> tuple[LinkedSpans, list[list[Candidate]]]:
    """The mentions, and the candidates of each. Only the ranker can tell of more than one."""
    index, lexicons, tagger = recogniser.index, recogniser.lexicons, recogniser.tagger
    links = None
    if isinstance(tagger, Stacked):
        links = tagger.rank(batch, index, lexicons, min_score)
    elif isinstance(tagger, DetectAndLink) and isinstance(tagger.linker, Ranker):
        spans = tagger.detector.predict(batch, lexicons)
        links = tagger.linker.rank(batch, spans, index, lexicons, min_score)
    if links:
        chosen, kept = recogniser.settle(batch, links.chosen(), min_score)
        rivals = [_rivals_of(each, links, index) for each in links.winners[kept].tolist()]
        # A gene's species is chosen after the ranking.
        for own, concept, score in zip(
            rivals, chosen.concepts, chosen.scores.tolist(), strict=True
        ):
            named = (index.concepts[column][concept].as_py() for column in ("id", "label"))
            own[0] = Candidate(next(named), next(named), score, own[0].reasons)
        return chosen, rivals
    chosen = recogniser.predict(batch, min_score)
    named = index.concepts.select(["id", "label"]).take(chosen.concepts).to_pylist()
    return chosen, [
        [Candidate(row["id"], row["label"], score, ())]
        for row, score in zip(named, chosen.scores.tolist(), strict=True)
    ]


def _rivals_of(winner: int, links: Links, index: Index) -> list[Candidate]:
    """The best candidates for the winner's span."""
    candidates, features = links.pool.candidates, links.pool.features
    span = candidates["span"][winner]
    rivals = np.arange(*(bisect(candidates, at, key=itemgetter("span")) for at in (span - 1, span)))
    best = rivals[np.lexsort((-links.scores[rivals], rivals != winner))[:_MOST_SHOWN]]
    return [
        Candidate(
            index.concepts["id"][candidates["concept"][rival]].as_py(),
            index.concepts["label"][candidates["concept"][rival]].as_py(),
            float(links.scores[rival]),
            reasons_for(candidates[rival], features[rival]),
        )
        for rival in best.tolist()
    ]

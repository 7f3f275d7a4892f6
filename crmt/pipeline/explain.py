"""Why a mention got its concept."""

from bisect import bisect
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from crmt.document import Mention
from crmt.link.ranker import Links
from crmt.link.reasons import reasons_for
from crmt.ontology.index import Index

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


def rivals_of(winner: int, links: Links, index: Index) -> list[Candidate]:
    """The best candidates for the winner's place."""
    candidates, evidence = links.findings.candidates, links.findings.evidence
    place = candidates["place"][winner]
    rivals = np.arange(
        *(bisect(candidates, at, key=itemgetter("place")) for at in (place - 1, place))
    )
    best = rivals[np.argsort(-links.scores[rivals], kind="stable")[:_MOST_SHOWN]]
    return [
        Candidate(
            index.concepts["id"][candidates["concept"][rival]].as_py(),
            index.concepts["label"][candidates["concept"][rival]].as_py(),
            float(links.scores[rival]),
            reasons_for(candidates[rival], evidence[rival]),
        )
        for rival in best.tolist()
    ]

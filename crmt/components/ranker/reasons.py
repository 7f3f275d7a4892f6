"""A candidate's features, in words."""

from crmt.components.ranker import candidates
from crmt.jit.types import Record

_FITS = {
    candidates.CASED: "is",
    candidates.FOLDED: "is, but for letter case,",
    candidates.LOOSE: "is a plural or another spelling of",
    candidates.STEMS: "has the same word stems as",
    candidates.MISSING: "lacks one word of",
    candidates.EXTRA: "has one word more than",
    candidates.SWAPPED: "differs by one word from",
}
_SCOPES = (
    "a shortened name",
    "a related synonym",
    "a broad synonym",
    "a narrow synonym",
    "an exact synonym",
    "the short label",
    "the concept's name",
)
_REMEMBERED = "a wording that had this concept in training"
_NOTABLE_SUPPORT = 0.5


def reasons_for(candidate: Record, features: Record) -> tuple[str, ...]:
    name = _SCOPES[candidate["scope"]]
    other = "its long or short form"
    routes = (("the text", name), ("the text", _REMEMBERED), (other, name), (other, _REMEMBERED))
    reasons = [
        f"{subject} {_FITS[fit]} {target}"
        for (subject, target), fit in zip(routes, candidate["fits"].tolist(), strict=True)
        if fit
    ]
    if features["stems_weight"]:
        reasons.append(
            f"in training, such a link was right about {features['stems_rate']:.0%} of the time"
        )
    if features["concept_elsewhere"] >= _NOTABLE_SUPPORT:
        reasons.append("the document also names this concept in other words")
    if not features["gap_size"]:
        reasons.append(
            f"the detector gives the span a probability of {features['probability']:.2f}"
        )
    return tuple(reasons)

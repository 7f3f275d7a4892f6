"""How well a linker names gold mentions, measured as Boguslav et al. do."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

from crmt.document import Mention
from crmt.ids import base_id, to_curie
from crmt.sets import rules_of


class Answer(NamedTuple):
    """What became of one gold mention."""

    is_right: bool
    characters: float
    is_given: bool
    is_invented: bool
    is_seen: bool


@dataclass(frozen=True)
class LinkingReport:
    name: str
    answers: Sequence[Answer]
    knows_training: bool

    def to_dict(self) -> dict[str, Any]:
        """What `evaluate --linking --json` prints for the set. A share of nothing is None."""
        errors = [answer for answer in self.answers if not answer.is_right]
        seen = _accuracies([answer for answer in self.answers if answer.is_seen])
        unseen = _accuracies([answer for answer in self.answers if not answer.is_seen])
        return _accuracies(self.answers) | {
            "unanswered": _mean([not answer.is_given for answer in self.answers]),
            "nonexistent": _mean([answer.is_invented for answer in errors]),
            "seen": seen if self.knows_training else None,
            "unseen": unseen if self.knows_training else None,
        }


def report_linking(
    name: str,
    identified: Sequence[tuple[Mention, str]],
    exists: Callable[[str], bool],
    training_texts: Collection[str] | None,
) -> LinkingReport:
    """Judge the id that each gold mention was given; "" is no answer."""

    def canonical(concept: str) -> str:
        return base_id(to_curie(concept)) if rules_of(name).mirrors else to_curie(concept)

    def judge(mention: Mention, given: str) -> Answer:
        is_right = canonical(given) == canonical(mention.concept)
        return Answer(
            is_right,
            character_match(canonical(mention.concept), canonical(given)),
            is_given=bool(given),
            is_invented=bool(given) and not is_right and not exists(given),
            is_seen=mention.text in (training_texts or ()),
        )

    return LinkingReport(name, [judge(*each) for each in identified], training_texts is not None)


def character_match(gold: str, given: str) -> float:
    """The share of positions at which two ids agree, out of the longer one's."""
    return sum(a == b for a, b in zip(gold, given, strict=False)) / max(len(gold), len(given), 1)


def _accuracies(answers: Sequence[Answer]) -> dict[str, Any]:
    return {
        "mentions": len(answers),
        "accuracy": _mean([answer.is_right for answer in answers]),
        "character_accuracy": _mean([answer.characters for answer in answers]),
    }


def _mean(values: Sequence[float]) -> float | None:
    return fmean(values) if values else None

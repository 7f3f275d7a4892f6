"""Whether a mention is negated, by trigger phrases and their scope, in the manner of NegEx."""

from collections.abc import Iterator
from importlib.resources import files
from typing import NamedTuple

import numpy as np
import yaml

from crmt.formats.parquet import FURTHER
from crmt.jit.types import Mask, Records
from crmt.stages.wordings import Wordings, longest_first
from crmt.storage.checksums import fingerprint
from crmt.text.batch import Batch
from crmt.text.tokens import GLUED
from crmt.text.words import CLOSER, COMMA, HYPHEN, OPENER, SEMICOLON, STOP

NEGATED = FURTHER.field("negated")
_TRIGGERS = ("before", "adjacent", "after")
_JOINERS = (",", "and", "or", "nor")
# In words: "no [clinical or radiological evidence of acute left heart failure]".
_LONGEST_ITEM = 8
_LONGEST_SENTENCE = 300


class _Word(NamedTuple):
    token: int
    role: str
    """A list of negation.yaml, a joiner, "stop" for a semicolon, or "" for any other word."""


class Negation:
    def __init__(self) -> None:
        lists = yaml.safe_load((files("crmt") / "data" / "negation.yaml").read_bytes())
        self.fingerprint = fingerprint(lists, _LONGEST_ITEM)
        lists |= {word: [word] for word in _JOINERS[1:]}
        roles = [(text, role) for role, texts in lists.items() for text in texts]
        self._roles = [role for _, role in roles]
        self._is_trigger = np.isin(self._roles, _TRIGGERS)
        self._wordings = Wordings([text for text, _ in roles])

    def __call__(self, batch: Batch, spans: Records) -> Mask:
        """Whether each span is negated. That does not depend on the other spans."""
        tokens, sentences = batch.tokens, batch.arrays.sentences
        may_start, may_end = np.zeros((2, len(tokens)), bool)
        matches = self._wordings.find(batch)
        matches = matches[longest_first(matches)]
        owners = tokens["sentence"][matches["start"]]
        triggered = owners[self._is_trigger[matches["wording"]]]
        for sentence in np.intersect1d(triggered, tokens["sentence"][spans["start"]]).tolist():
            own = matches[slice(*owners.searchsorted([sentence, sentence + 1]))]
            start, end = sentences[sentence : sentence + 2].tolist()
            words = list(self._words(batch, start, end, own))
            for at, word in enumerate(words):
                if word.role in _TRIGGERS:
                    for first, last, is_sure in _scope(words, at):
                        may_start[first : last + 1] |= is_sure
                        may_end[last] = True
        # A mention that holds its trigger, such as "migraine without aura", is not negated by it.
        is_trigger = np.zeros(len(tokens) + 1, bool)
        is_trigger[matches["start"][self._is_trigger[matches["wording"]]] + 1] = True
        before = np.cumsum(is_trigger)
        is_plain = before[spans["end"]] == before[spans["start"]]
        negated: Mask = may_start[spans["start"]] | may_end[spans["end"] - 1] & is_plain
        return negated

    def _words(self, batch: Batch, start: int, end: int, matches: Records) -> Iterator[_Word]:
        """A sentence's words, with a listed phrase as one, and brackets as what they do."""
        phrases = {first: (limit, number) for first, limit, number in matches.tolist()}
        rows = batch.tokens[start:end][["start", "end", "kind", "gap"]].tolist()
        rows += [(0, 0, SEMICOLON, GLUED + 1)] * 2
        at, depth = start, 0
        while at < end:
            first, last, kind, gap = rows[at - start]
            limit, number = phrases.get(at, (at + 1, -1))
            text, following = batch.text[first:last], rows[limit - start]
            if number >= 0:
                # Neither the NO of "NO synthase" nor that of "no-reflow" negates.
                is_symbol = text.isupper() and limit == at + 1 and not _is_shouted(batch, rows)
                is_compound = at > start and gap == GLUED and rows[at - start - 1][2] == HYPHEN
                is_joined = is_compound or following[2:] == (HYPHEN, GLUED)
                yield _Word(at, "" if is_symbol or is_joined else self._roles[number])
            elif kind == OPENER:
                depth += 1
                yield _Word(at, "(")
            elif kind == CLOSER and depth:
                depth -= 1
                yield _Word(at, ")")
            elif kind == COMMA and following[3] != GLUED:
                yield _Word(at, ",")
            elif kind == SEMICOLON and following[3] != GLUED:
                yield _Word(at, ":" if text == ":" else "stop")
            elif kind <= STOP:
                yield _Word(at, "" if gap != GLUED or at == start else "glued")
            at = limit


def _is_shouted(batch: Batch, rows: list[tuple[int, int, int, int]]) -> bool:
    return batch.text[rows[0][0] : rows[-3][1]].isupper()


def _scope(words: list[_Word], at: int) -> Iterator[tuple[int, int, bool]]:
    """The first and last token of each item that a trigger negates.

    Where it is not sure, only a mention that ends the item is negated.
    """
    role = words[at].role
    if role == "after":
        yield from _items(_subject(words[max(at - _LONGEST_SENTENCE, 0) : at]), is_subject=True)
    elif role == "before":
        rest = words[at + 1 : at + _LONGEST_SENTENCE]
        yield from _items(rest[rest[0].role == ":" :] if rest else [], is_subject=at == 0)
    else:
        yield from _items(words[at + 1 : at + 3], is_subject=False, reach=1)


def _subject(words: list[_Word]) -> list[_Word]:
    """The words of the last clause, without its auxiliary verbs and any opening phrase."""
    while words and words[-1].role == "verbs":
        words = words[:-1]
    ends = ("clauses", "verbs", "stop", ":", "neutral", *_TRIGGERS)
    start = max((at + 1 for at, word in enumerate(words) if word.role in ends), default=0)
    rest = words[start:]
    joins = [at + 1 for at, word in enumerate(rest) if word.role in (",", "and")]
    if start and words[start - 1].role not in ("clauses", "stop", ":"):
        return rest[joins[-1] :] if joins else rest
    opens = bool(rest) and rest[0].role in ("prepositions", ",")
    return rest[joins[0] :] if opens and joins else rest


def _items(
    words: list[_Word], *, is_subject: bool, reach: int = _LONGEST_ITEM
) -> Iterator[tuple[int, int, bool]]:
    """The items of the list that the words start with."""
    items: list[tuple[str, list[_Word]]] = [("", [])]
    depth, ending = 0, "stop"
    for word in words:
        depth += (word.role == "(") - (word.role == ")")
        if depth < 0 or (not depth and word.role not in ("", "glued", ")", *_JOINERS)):
            ending = word.role
            break
        if word.role in _JOINERS and not depth:
            joiner = word.role
            if not items[-1][1]:
                joiner = items.pop()[0] + joiner
            items.append((joiner, []))
        elif word.role != ")":
            items[-1][1].append(word)
    for number, (joiner, item) in enumerate(items):
        counted = [at for at, word in enumerate(item) if word.role != "glued"]
        is_last = number == len(items) - 1
        is_sure = not number or not is_last or joiner.endswith("or")
        # In "no fever, and pneumonia was found", a new clause starts.
        is_listed = is_subject and (joiner == "and" or (joiner == ",and" and number > 1))
        starts_clause = ending in ("verbs", "after") and not is_listed
        if not item or (
            number and (len(counted) > _LONGEST_ITEM or (not is_sure and starts_clause))
        ):
            return
        is_sure |= joiner.endswith("and") and (number > 1 or is_listed)
        limit = counted[reach] if len(counted) > reach else len(item)
        yield item[0].token, item[limit - 1].token, is_sure
        if limit < len(item):
            return

"""Ranking a name's concepts, by how it fits their names and by what each set has learned."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import repeat, starmap
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from crmt.errors import CrmtError
from crmt.jit.types import Floats, Mask
from crmt.pipeline.finish import Finish
from crmt.pipeline.grounding import overlap
from crmt.pipeline.grounding.evidence import InContext, Reading, Readings, Scores
from crmt.pipeline.grounding.readings import glosses, long_form, parts, readings
from crmt.pipeline.grounding.words import Speller, head_words
from crmt.pipeline.recogniser import Recogniser
from crmt.pipeline.windows import batches
from crmt.stages.overrides import Overrides
from crmt.text.batch import Batch
from crmt.text.spelling import STOP_WORDS

LONGEST_NAME = 1000
_NO_VALUE = {"n/a", "#n/a", "none", "null", "unknown", "missing", "not applicable"}
# These were chosen on the development splits of NCBI Disease and BC5CDR.
_LEAST_SCORE, _LEAST_IN_CONTEXT = 0.5, 0.3
"""A name that comes with a text is likelier to be a mention than a cell of a table is."""
# The weights of the two kinds of evidence, each of which is enough by itself.
_FIT, _LEARNED = 0.8, 0.9
_SPELLED = 0.85
"""A name that fits this well is not misspelled."""
_WHOLE = 0.96
_MATCHED = 0.75
_OVERLAP = 0.95
_SURE = 0.58
"""A reading of less weight is only a part of the name."""
_PER_EDIT = 0.88
_WITH_HEAD = 0.92
_OTHER_HEAD = 0.55
"""For "renal disease" as a reading of "renal impairment", in a text."""
_DEFINED_OTHERWISE = 0.7


class Grounding(NamedTuple):
    set: str
    concept: str
    label: str
    score: float
    mapped: tuple[str, ...] | None = None


def grounding_record(name: str, found: Sequence[Grounding]) -> dict[str, Any]:
    """What `ground --format jsonl` writes and the server returns."""
    candidates = [{k: v for k, v in each._asdict().items() if v is not None} for each in found]
    return {"name": name, "candidates": candidates}


class Grounder:
    def __init__(
        self, sets: Mapping[str, Recogniser], prepare: Callable[[Batch], object], finish: Finish
    ) -> None:
        """`prepare` tags a batch with the sets that others read."""
        self._sets, self._prepare, self._finish = sets, prepare, finish
        self._overlap: dict[str, overlap.Overlap] = {}
        self._speller = Speller(each.index for each in sets.values())

    @cached_property
    def _heads(self) -> dict[str, list[str]]:
        return {name: head_words(each.index) for name, each in self._sets.items()}

    def ground(
        self,
        names: Iterable[object],
        contexts: Iterable[object] | None,
        sets: Sequence[str],
        top: int,
    ) -> Iterator[list[Grounding]]:
        if top < 1:
            raise CrmtError(f"top is {top}, but must be at least 1.")
        pairs: Iterable[tuple[object, object]]
        if contexts is None or isinstance(contexts, str):
            pairs = zip(names, repeat(contexts))
        else:
            pairs = zip(names, contexts, strict=True)
        for group in batches(starmap(_cleaned, pairs), lambda pair: len(pair[0]) + len(pair[1])):
            distinct = list(dict.fromkeys(group))
            found = self._rank([n for n, _ in distinct], [c for _, c in distinct], sets, top)
            if mapping := self._finish.mapping:
                ids = pa.array([one.concept for each in found for one in each], pa.string())
                mapped = map(tuple, mapping.of(ids).to_pylist())
                found = [[one._replace(mapped=next(mapped)) for one in each] for each in found]
            by_input = dict(zip(distinct, found, strict=True))
            yield from (list(by_input[pair]) for pair in group)

    def _rank(
        self, names: Sequence[str], contexts: Sequence[str], sets: Sequence[str], top: int
    ) -> list[list[Grounding]]:
        given = InContext(names, contexts)
        own, vague = self._readings(names, contexts, given, sets)
        fits = {name: own.fits(self._sets[name]) for name in sets}
        # The ranker also judges the other readings that are names of a concept.
        matched = (own.rows[n] for n in np.unique(Scores.joined(fits.values()).names).tolist())
        trusted = (each for each in matched if each.weight >= _SURE or contexts[each.name])
        others = Readings([each for each in trusted if each.text != names[each.name]])
        alone = InContext(others.texts, [""] * len(others.texts))
        self._prepare(given.batch)
        self._prepare(alone.batch)
        found: list[list[Grounding]] = [[] for _ in names]
        overrides = self._finish.overrides
        least = np.where([*map(bool, contexts)], _LEAST_IN_CONTEXT, _LEAST_SCORE)
        for name in sets:
            recogniser = self._sets[name]
            near, has_all = self._overlaps(name, vague)
            learned = [given.learned(recogniser), others.by_name(alone.learned(recogniser))]
            scored = _combine(
                Scores.joined([own.by_name(fits[name]), near]), Scores.joined(learned)
            )
            has_all = np.isin(scored.pairs, near.pairs[has_all])
            overlap.prefer_general(scored, has_all, recogniser.index)
            # Overrides may block the best, so keep more.
            best = _best(scored, top + 10 * bool(overrides), least)
            rows = recogniser.index.concepts.select(["id", "label"]).take(best.concepts).to_pylist()
            for number, row, score in zip(best.names, rows, best.scores.tolist(), strict=True):
                found[number].append(Grounding(name, row["id"], row["label"], score))
        if overrides:
            found = [_overridden(*pair, sets, overrides) for pair in zip(names, found, strict=True)]
        return [sorted(each, key=lambda one: -one.score)[:top] for each in found]

    def _readings(
        self, names: Sequence[str], contexts: Sequence[str], given: InContext, sets: Sequence[str]
    ) -> tuple[Readings, Readings]:
        """All readings, and those of the names that are no concept's.

        Each kind is tried only for the names that the kinds before it left without a good fit.
        """
        rows = list(_first_readings(names, given))
        best = np.zeros(len(names))

        def unmatched(added: list[Reading], least: float) -> list[Reading]:
            new = Readings(added)
            for name in sets:
                numbers, _, fits = new.by_name(new.fits(self._sets[name]))
                np.maximum.at(best, numbers, fits)
            return [each for each in rows if best[each.name] < least]

        corrected = [
            Reading(number, other, weight * _PER_EDIT**edits)
            for number, text, weight in unmatched(rows, _SPELLED)
            for other, edits in self._speller.corrections(text)
        ]
        rows += corrected
        heads = {head: None for name in sets for head in self._heads[name]}
        completed = [
            Reading(number, f"{text} {head}", weight * _WITH_HEAD)
            for number, text, weight in unmatched(corrected, _WHOLE)
            if text[-1:].isalnum() and text.lower() not in STOP_WORDS
            for head in heads
        ]
        vague = unmatched(completed, _MATCHED)
        guesses = [
            Reading(number, other, weight * share)
            for number, text, weight in vague
            for other, share in (*parts(text), *glosses(text, contexts[number]))
        ]
        guesses += [
            Reading(number, f"{text.rpartition(' ')[0]} {head}", weight * _OTHER_HEAD)
            for number, text, weight in vague
            if " " in text and contexts[number]
            for head in heads
        ]
        return Readings(rows + completed + guesses), Readings(vague)

    def _overlaps(self, name: str, vague: Readings) -> tuple[Scores, Mask]:
        index = self._sets[name].index
        if not vague.texts or not 0 < overlap.count_names(index) <= overlap.MOST_NAMES:
            return Scores.joined([]), np.zeros(0, bool)
        if name not in self._overlap:
            self._overlap[name] = overlap.Overlap(index)
        found, has_all = self._overlap[name].search(vague.texts)
        return vague.by_name(found._replace(scores=_OVERLAP * found.scores)), has_all


def _cleaned(name: object, context: object) -> tuple[str, str]:
    """What is no text, such as NaN, counts as empty. So does what is too long for a name."""
    name = name if isinstance(name, str) and len(name) <= LONGEST_NAME else ""
    name = "" if name == "NA" or name.strip().lower() in _NO_VALUE else name
    return " ".join(name.split()), context if isinstance(context, str) and name else ""


def _first_readings(names: Sequence[str], given: InContext) -> Iterator[Reading]:
    for number, (start, end) in enumerate(given.spans[["start", "end"]].tolist()):
        name, spelled_out = names[number], long_form(given.batch, start, end)
        texts = {name: _DEFINED_OTHERWISE, spelled_out: 1.0} if spelled_out else {name: 1.0}
        for text, weight in texts.items() if start < end else ():
            yield Reading(number, text, weight)
            yield from (Reading(number, other, weight * share) for other, share in readings(text))


def _combine(fit: Scores, learned: Scores) -> Scores:
    """Each pair once, with the chance that either kind of evidence is right."""
    keys = fit.pairs, learned.pairs
    pairs = np.union1d(*keys)
    doubt = np.ones(len(pairs))
    for own, found, weight in zip(keys, (fit, learned), (_FIT, _LEARNED), strict=True):
        best = np.zeros(len(pairs))
        np.maximum.at(best, pairs.searchsorted(own), found.scores)
        doubt *= 1 - weight * best
    return Scores(pairs >> 32, pairs & 0xFFFFFFFF, np.round(1 - doubt, 4))


def _best(found: Scores, top: int, least: Floats) -> Scores:
    """Each name's best candidates."""
    order = np.lexsort((-found.scores, found.names))
    ranks = np.arange(len(order)) - found.names[order].searchsorted(found.names[order])
    kept = order[(ranks < top) & (found.scores[order] >= least[found.names[order]])]
    return Scores(found.names[kept], found.concepts[kept], found.scores[kept])


def _overridden(
    name: str, found: list[Grounding], sets: Sequence[str], overrides: Overrides
) -> list[Grounding]:
    """A link is its set's one candidate, and a blocked concept is none."""
    links = [
        Grounding(each, *link, 1.0) for each in sets if (link := overrides.link_of(each, name))
    ]
    return links + [each for each in found if not overrides.rule_for(each.set, name, each.concept)]

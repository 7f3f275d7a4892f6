"""What the ranker is told about each candidate."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from crmt.components.ranker.candidates import (
    MEMORY,
    NAME,
    ROOTS,
    TWIN_MEMORY,
    TWIN_NAME,
    find_candidates,
)
from crmt.components.ranker.counts import TALLIES
from crmt.components.ranker.gaps import describe_gap, describe_neighbours, gap_pattern
from crmt.components.ranker.proposals import propose_places
from crmt.jit.compiler import kernel, step
from crmt.jit.hashing import NO_KEY, combine, number_keys
from crmt.jit.types import Array, Key, Record
from crmt.ontology.index import Index
from crmt.ontology.memory import Lexicons
from crmt.text.abbreviations import NEITHER
from crmt.text.batch import Batch
from crmt.text.tokens import GLUED, Tokens
from crmt.text.words import CLOSER, CONJUNCTION, OPENER, STOP

# A saved ranker knows these by position. Each has the sign of its effect, where that is certain.
FEATURES = {
    # The detector's view of the place
    "probability": 1,
    "least_coverage": 0,
    "first_coverage": 0,
    "last_coverage": 0,
    "coverage_before": 0,
    "coverage_after": 0,
    # Its form
    "words": 0,
    "letters": 0,
    "first_case": 0,
    "glue": 0,
    "is_trimmed": 0,
    "is_ragged": 0,
    "gap_size": 0,
    "gap_words": 0,
    "gap_link": 0,
    "gap_brackets": 0,
    "gap_first_coverage": 0,
    "gap_last_coverage": 0,
    "first_size": 0,
    "role": 0,
    "twin_coverage": 0,
    # How it fits the concept
    "name_fit": 1,
    "memory_fit": 1,
    "twin_name_fit": 1,
    "twin_memory_fit": 1,
    "scope": 0,
    "name_is_lower": 0,
    "missing_is_used": 1,
    "has_children": 0,
    "is_qualified": 0,
    # Its rivals
    "rivals": 0,
    "rival_is_parent": 0,
    "rival_is_child": 0,
    "name_lead": 1,
    "memory_lead": 1,
    "twin_lead": 1,
    "longer_name": 0,
    "best_named_overlap": 0,
    # The names with no gap around a place that has one
    "first_alone": 0,
    "last_alone": 0,
    "last_shared": 0,
    "name_beyond": 0,
    "same_concept": 0,
    # The rest of the document
    "wording_best": 1,
    "wording_mean": 1,
    "wording_count": 0,
    "concept_elsewhere": 1,
    # The training documents
    **{f"{tally}_{part}": sign for tally in TALLIES for part, sign in (("rate", 1), ("weight", 0))},
    "rate_lead": 1,
}
EVIDENCE = np.dtype([(name, "f4") for name in FEATURES])
_FIRST_TALLY, _ROOTS_RATE, _RATE_LEAD = (
    list(FEATURES).index(name) for name in ("spelling_rate", "roots_rate", "rate_lead")
)
_GAP_SIZE = list(FEATURES).index("gap_size")
_RATE_STEPS = 20
_MOST_WEIGHT = 12


class Findings(NamedTuple):
    places: Array
    candidates: Array
    evidence: Array
    """One record a candidate. The tallies' fields are still empty."""
    tally_keys: Array
    """A row a candidate, and a column a tally."""
    advice: Array | None = None
    """More columns of evidence, from outside the ranker. Higher is better in each."""

    @property
    def rows(self) -> Array:
        """All that the trees see."""
        own = as_matrix(self.evidence)
        return own if self.advice is None else np.hstack([own, self.advice])

    def advised(self, adviser: "Adviser | None") -> "Findings":
        return self._replace(advice=adviser(self)) if adviser else self


Adviser = Callable[[Findings], Array]


def as_matrix(evidence: Array) -> Array:
    return evidence.view(np.float32).reshape(len(evidence), len(FEATURES))


def has_gap(rows: Array) -> Array:
    is_gapped: Array = rows[:, _GAP_SIZE] > 0
    return is_gapped


def enter_tallies(counts: Array, findings: Findings) -> None:
    """Complete the evidence from each candidate's hits and weight in each tally."""
    _enter_tallies(counts, findings.candidates, as_matrix(findings.evidence))


@kernel
def _enter_tallies(counts: Array, candidates: Array, rows: Array) -> None:
    end = 0
    while end < len(candidates):
        start, end, best = end, rivals_end(candidates, end), 0.0
        for c in range(start, end):
            for t in range(len(TALLIES)):
                hits, weight = counts[c, t, 0], counts[c, t, 1]
                # Coarse, or the trees could tell from a large tally which share was taken out.
                rate = (hits + 0.2) / (weight + 0.5)
                rows[c, _FIRST_TALLY + 2 * t] = np.floor(rate * _RATE_STEPS + 0.5) / _RATE_STEPS
                rows[c, _FIRST_TALLY + 2 * t + 1] = min(np.ceil(weight), _MOST_WEIGHT)
            best = max(best, rows[c, _ROOTS_RATE])
        for c in range(start, end):
            rows[c, _RATE_LEAD] = rows[c, _ROOTS_RATE] - best


def gather_evidence(batch: Batch, spans: Array, index: Index, lexicons: Lexicons) -> Findings:
    arrays = batch.arrays
    places = propose_places(arrays, spans, lexicons)
    candidates, wordings = find_candidates(arrays, batch.forms, lexicons, places)
    traits = index.traits[candidates["concept"]]
    evidence = np.zeros(len(candidates), EVIDENCE)
    _describe_places(arrays, batch.forms, spans, places, wordings, candidates, evidence)
    _describe_fits(candidates, traits, evidence)
    _describe_overlaps(len(batch.tokens), places, candidates, evidence)
    describe_neighbours(places, candidates, evidence)
    documents = batch.tokens["document"][places["start"]]
    _describe_documents(documents, places, wordings, candidates, evidence)
    partial = np.flatnonzero(candidates["missing"])
    used = batch.uses(documents[candidates["place"][partial]], candidates["missing"][partial])
    evidence["missing_is_used"][partial] = np.where(used, 1, -1)
    keys = _tally_keys(arrays, places, wordings, candidates, traits)
    return Findings(places, candidates, evidence, keys)


@step
def _mean(values: Array, start: int, end: int) -> float:
    total = 0.0
    for i in range(start, end):
        total += values[i]
    return total / max(end - start, 1)


@step
def _describe_place(
    arrays: Tokens, forms: Array, place: Record, coverage: Array, row: Record
) -> None:
    tokens, words = arrays.tokens, arrays.words
    start, end = place["start"], place["end"]
    is_gapped = place["gap_start"] < end
    row["probability"], row["is_trimmed"] = place["probability"], place["trim"] > 0
    row["first_coverage"] = _mean(coverage, start, place["gap_start"] if is_gapped else start + 1)
    row["last_coverage"] = _mean(coverage, place["gap_end"] if is_gapped else end - 1, end)
    row["least_coverage"], depth = 1, 0
    for i in range(start, end):
        if not place["gap_start"] <= i < place["gap_end"]:
            word = words[tokens[i]["word"]]
            row["least_coverage"] = min(row["least_coverage"], coverage[i])
            row["letters"] += word["length"]
            depth += int(word["kind"] == OPENER) - int(word["kind"] == CLOSER)
    first, last = words[tokens[start]["word"]], words[tokens[end - 1]["word"]]
    row["first_case"] = first["case"]
    row["is_ragged"] = (
        depth != 0 or first["kind"] >= CONJUNCTION or CLOSER != last["kind"] >= CONJUNCTION
    )
    sentence = tokens[start]["sentence"]
    if start > arrays.sentences[sentence]:
        row["coverage_before"] = coverage[start - 1]
        row["glue"] += (
            tokens[start]["gap"] == GLUED and words[tokens[start - 1]["word"]]["kind"] < STOP
        )
    if end < arrays.sentences[sentence + 1]:
        row["coverage_after"] = coverage[end]
        row["glue"] += 2 * (
            tokens[end]["gap"] == GLUED and words[tokens[end]["word"]]["kind"] < STOP
        )
    form = forms[start]
    if form["role"] != NEITHER:
        row["role"] = form["role"] if form["end"] == end else -1
        row["twin_coverage"] = _mean(coverage, form["twin_start"], form["twin_end"])
    if is_gapped:
        describe_gap(arrays, place, coverage, row)


@kernel
def _describe_places(
    arrays: Tokens,
    forms: Array,
    spans: Array,
    places: Array,
    wordings: Array,
    candidates: Array,
    evidence: Array,
) -> None:
    # The probability that a token is in some mention.
    coverage = np.zeros(len(arrays.tokens), np.float32)
    for span in spans:
        for i in range(span["start"], span["end"]):
            if not span["gap_start"] <= i < span["gap_end"]:
                coverage[i] += span["probability"]
    for c in range(len(candidates)):
        p = candidates[c]["place"]
        if c and p == candidates[c - 1]["place"]:
            evidence[c] = evidence[c - 1]
        else:
            _describe_place(arrays, forms, places[p], coverage, evidence[c])
            evidence[c]["words"] = wordings[p]["size"]


@step
def rivals_end(candidates: Array, start: int) -> int:
    """Where the candidates end that share a place with this one."""
    end = start + 1
    while end < len(candidates) and candidates[end]["place"] == candidates[start]["place"]:
        end += 1
    return end


@step
def _strengths(candidate: Record) -> tuple[int, int, int]:
    fits = candidate["fits"]
    name = 8 * fits[NAME] + candidate["scope"] if fits[NAME] else 0
    return int(name), int(fits[MEMORY]), int(max(fits[TWIN_NAME], fits[TWIN_MEMORY]))


@kernel
def _describe_fits(candidates: Array, traits: Array, evidence: Array) -> None:
    start = end = 0
    for c in range(len(candidates)):
        if c == end:
            start, end = c, rivals_end(candidates, c)
        candidate, row = candidates[c], evidence[c]
        fits = candidate["fits"]
        row["name_fit"], row["memory_fit"] = fits[NAME], fits[MEMORY]
        row["twin_name_fit"], row["twin_memory_fit"] = fits[TWIN_NAME], fits[TWIN_MEMORY]
        row["scope"], row["name_is_lower"] = candidate["scope"], candidate["is_lower"]
        row["has_children"], row["is_qualified"] = (
            traits[c]["has_children"],
            traits[c]["is_qualified"],
        )
        row["rivals"] = end - start - 1
        name = memory = twin = 0
        for k in range(start, end):
            if k != c:
                row["rival_is_parent"] += traits[c]["parent"] == candidates[k]["concept"]
                row["rival_is_child"] += traits[k]["parent"] == candidate["concept"]
                rival = _strengths(candidates[k])
                name, memory, twin = max(name, rival[0]), max(memory, rival[1]), max(twin, rival[2])
        own = _strengths(candidate)
        row["name_lead"], row["memory_lead"] = own[0] - name, own[1] - memory
        row["twin_lead"] = own[2] - twin


@kernel
def _describe_overlaps(token_count: int, places: Array, candidates: Array, evidence: Array) -> None:
    """Whether a longer name, or a likelier one, lies on the same tokens."""
    most_words = np.zeros(token_count, np.float32)
    likeliest = np.zeros(token_count, np.float32)
    for is_reading in (False, True):
        for c in range(len(candidates)):
            place, row = places[candidates[c]["place"]], evidence[c]
            for i in range(place["start"], place["end"]):
                if place["gap_start"] <= i < place["gap_end"]:
                    continue
                if is_reading:
                    row["longer_name"] = max(row["longer_name"], most_words[i] - row["words"])
                    lead = likeliest[i] - row["probability"]
                    row["best_named_overlap"] = max(row["best_named_overlap"], lead)
                elif candidates[c]["fit"] >= ROOTS and not row["gap_size"]:
                    most_words[i] = max(most_words[i], row["words"])
                    likeliest[i] = max(likeliest[i], row["probability"])


@kernel
def _describe_documents(
    documents: Array, places: Array, wordings: Array, candidates: Array, evidence: Array
) -> None:
    """How the same wording fares elsewhere in the document, and whether other wordings there
    name the same concept."""
    keys = np.empty(len(places), np.uint64)
    for p in range(len(places)):
        keys[p] = combine(wordings[p]["cased"], np.uint64(documents[p]))
    wording_of, firsts = number_keys(keys)
    best, total, count = np.zeros((3, len(firsts)), np.float32)
    for p in range(len(places)):
        w, probability = wording_of[p], places[p]["probability"]
        best[w], total[w], count[w] = (
            max(best[w], probability),
            total[w] + probability,
            count[w] + 1,
        )

    keys = np.empty(len(candidates), np.uint64)
    for c in range(len(candidates)):
        document = documents[candidates[c]["place"]]
        keys[c] = combine(np.uint64(candidates[c]["concept"]), np.uint64(document))
    concept_of, firsts = number_keys(keys)
    # The two best supports of each concept that have different bags.
    top, runner_up = np.zeros((2, len(firsts)), np.float32)
    top_bag = np.zeros(len(firsts), np.uint64)
    for c in range(len(candidates)):
        k, p = concept_of[c], candidates[c]["place"]
        if max(candidates[c]["fits"][NAME], candidates[c]["fits"][MEMORY]) < ROOTS:
            continue
        support, bag = places[p]["probability"], wordings[p]["bag"]
        if bag != top_bag[k]:
            runner_up[k] = max(runner_up[k], min(support, top[k]))
        if support > top[k]:
            top[k], top_bag[k] = support, bag

    for c in range(len(candidates)):
        k, p, row = concept_of[c], candidates[c]["place"], evidence[c]
        w = wording_of[p]
        row["wording_best"], row["wording_mean"] = best[w], total[w] / count[w]
        row["wording_count"] = min(count[w], 3)
        row["concept_elsewhere"] = runner_up[k] if wordings[p]["bag"] == top_bag[k] else top[k]


@step
def _root_at(arrays: Tokens, i: int, sentence: int) -> Key:
    if not arrays.sentences[sentence] <= i < arrays.sentences[sentence + 1]:
        return NO_KEY
    return np.uint64(arrays.words[arrays.tokens[i]["word"]]["root"])


@kernel
def _tally_keys(
    arrays: Tokens, places: Array, wordings: Array, candidates: Array, traits: Array
) -> Array:
    keys = np.empty((len(candidates), len(TALLIES)), np.uint64)
    for c in range(len(candidates)):
        candidate = candidates[c]
        place, wording = places[candidate["place"]], wordings[candidate["place"]]
        sentence = arrays.tokens[place["start"]]["sentence"]
        form = np.uint64(place["gap_start"] < place["end"]) + np.uint64(2 * (place["trim"] > 0))
        concept = combine(traits[c]["key"], form)
        closeness = np.uint64(min(candidate["fit"], ROOTS)) + np.uint64(8) * form
        standing = np.uint64(1 + candidate["scope"] if candidate["fits"][NAME] >= ROOTS else 0)
        missing, extra = np.uint64(candidate["missing"]), np.uint64(candidate["extra"])
        opening = pattern = NO_KEY
        if place["gap_start"] < place["end"]:
            opening = combine(closeness, _root_at(arrays, place["start"], sentence))
            pattern = gap_pattern(arrays, place)
            missing = _root_at(arrays, place["gap_start"], sentence)
            extra = _root_at(arrays, place["gap_end"] - 1, sentence)
        before = _root_at(arrays, place["start"] - 1, sentence)
        after = _root_at(arrays, place["end"], sentence)
        head = _root_at(arrays, place["end"] - 1, sentence)
        subjects = (  # in the order of TALLIES
            combine(concept, wording["cased"]),
            combine(concept, wording["bag"]),
            combine(concept + standing, closeness),
            combine(combine(concept, wording["bag"]), before),
            combine(combine(concept, wording["bag"]), after),
            combine(closeness, head),
            combine(closeness, missing) if missing else NO_KEY,
            combine(closeness, extra) if extra else NO_KEY,
            combine(missing, extra) if missing and extra else NO_KEY,
            combine(closeness, after),
            opening,
            pattern,
        )
        for t in range(len(TALLIES)):
            keys[c, t] = combine(subjects[t], np.uint64(t)) if subjects[t] else NO_KEY
    return keys

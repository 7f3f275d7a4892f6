"""Computing the features of `feature_table` for each candidate."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from crmt.components.frequencies import level_of
from crmt.components.ranker.candidates import (
    MEMORY,
    NAME,
    OTHER_MEMORY,
    OTHER_NAME,
    STEMS,
    find_candidates,
)
from crmt.components.ranker.feature_table import COUNTS, FEATURE_ROW, FEATURES
from crmt.components.ranker.gaps import describe_gap, describe_neighbours, gap_pattern, in_list
from crmt.components.ranker.no_corpus import describe_words
from crmt.components.ranker.orthologues import describe_species, merge_orthologues
from crmt.components.ranker.proposals import propose_spans
from crmt.components.ranker.settings import Limits
from crmt.components.ranker.setup import Setup
from crmt.components.ranker.vetoes import Suspects, Vetoes
from crmt.jit.compiler import kernel, step, tiny_step
from crmt.jit.hashing import NO_KEY, combine, number_keys
from crmt.jit.tables import Table
from crmt.jit.types import Floats, Ints, Key, Keys, Mask, Record, Records
from crmt.ontology.index import Index
from crmt.ontology.memory import Lexicons
from crmt.text.abbreviations import NEITHER
from crmt.text.batch import Batch
from crmt.text.tokens import GLUED, Tokens
from crmt.text.words import CLOSER, CONJUNCTION, OPENER, STOP

_FIRST_COUNT, _STEMS_RATE, _RATE_LEAD = (
    list(FEATURES).index(name) for name in ("spelling_rate", "stems_rate", "rate_lead")
)
_NO_WORD = 255
_GAP_SIZE = list(FEATURES).index("gap_size")


class CandidatePool(NamedTuple):
    spans: Records
    candidates: Records
    features: Records
    """A FEATURE_ROW for each candidate. The count features are entered last."""
    count_keys: Keys
    """A row for each candidate, and a column for each count."""
    extra_features: Floats | None = None
    """More columns, from outside the ranker."""

    def only(self, kept: Mask) -> "CandidatePool":
        return CandidatePool(
            self.spans, self.candidates[kept], self.features[kept], self.count_keys[kept]
        )

    def suspects(self, batch: Batch, index: Index, vetoes: Vetoes, numbers: Ints) -> Suspects:
        own = self.candidates.take(numbers)
        return Suspects(
            batch, index, vetoes, self.spans.take(own["span"]), own, self.features.take(numbers)
        )

    @property
    def rows(self) -> Floats:
        """All that the trees see."""
        own = as_matrix(self.features)
        return own if self.extra_features is None else np.hstack([own, self.extra_features])


ExtraFeatures = Callable[[CandidatePool], Floats]
"""Gives the columns of `HEAD_FEATURES`."""


def as_matrix(features: Records) -> Floats:
    return features.view(np.float32).reshape(len(features), len(FEATURES))


def has_gap(rows: Floats) -> Mask:
    is_gapped: Mask = rows[:, _GAP_SIZE] > 0
    return is_gapped


def enter_counts(counts: Floats, pool: CandidatePool, limits: Limits) -> None:
    """Complete the features from each candidate's hits and weight in each count."""
    _enter_counts(counts, pool.candidates, as_matrix(pool.features), limits)


@kernel
def _enter_counts(counts: Floats, candidates: Records, rows: Floats, limits: Limits) -> None:
    end = 0
    while end < len(candidates):
        start, end, best = end, rivals_end(candidates, end), 0.0
        for c in range(start, end):
            for t in range(len(COUNTS)):
                hits, weight = counts[c, t, 0], counts[c, t, 1]
                # Coarse, or the trees could tell from a large count which share was taken out.
                rate = (hits + limits.prior_hits) / (weight + limits.prior_weight)
                steps = limits.rate_steps
                rows[c, _FIRST_COUNT + 2 * t] = np.floor(rate * steps + 0.5) / steps
                rows[c, _FIRST_COUNT + 2 * t + 1] = min(np.ceil(weight), limits.most_weight)
            best = max(best, rows[c, _STEMS_RATE])
        for c in range(start, end):
            rows[c, _RATE_LEAD] = rows[c, _STEMS_RATE] - best


def gather_candidates(
    batch: Batch, detected: Records, index: Index, lexicons: Lexicons, setup: Setup
) -> CandidatePool:
    arrays, limits, taxa = batch.arrays, setup.limits, setup.taxa
    spans, is_part = propose_spans(batch, detected, lexicons, limits, setup.known_words)
    candidates, wordings = find_candidates(arrays, batch.forms, lexicons, spans, limits)
    if taxa:
        candidates = merge_orthologues(candidates, taxa.first_orthologue)
    concepts, own = candidates["concept"], candidates["span"]
    traits = index.traits.take(concepts)
    features = np.zeros(len(candidates), FEATURE_ROW)
    _describe_spans(arrays, batch.forms, detected, spans, wordings, candidates, features)
    _describe_fits(candidates, traits, features)
    _describe_overlaps(len(batch.tokens), spans, candidates, features)
    describe_neighbours(spans, candidates, features, limits)
    documents = batch.tokens["document"][spans["start"]]
    _describe_documents(documents, spans, wordings, candidates, features)
    features["wording_count"] = features["wording_count"].clip(max=limits.most_repeats)
    features["is_part"] = is_part[own]
    partial = np.flatnonzero(candidates["missing"])
    used = batch.uses(documents[own[partial]], candidates["missing"][partial])
    features["missing_is_used"][partial] = np.where(used, 1, -1)
    if len(setup.frequencies.entries):
        _describe_frequencies(arrays, spans, wordings, candidates, setup.frequencies, features)
    if limits.describes_words:
        describe_words(batch, spans.take(own), lexicons.names, features)
    if read := [batch.mentions[name] for name in setup.reads if name in batch.mentions]:
        marks = np.concatenate(read)
        features["other_set"] = _covering_scores(len(batch.tokens), spans, marks)[own]
    if taxa:
        describe_species(batch, taxa, documents[own], concepts, features)
    if limits.gaps_in_lists_only:
        kept = (features["gap_size"] == 0) | in_list(features)
        candidates, features, traits = (a.compress(kept) for a in (candidates, features, traits))
    keys = taxa.symbol_keys(candidates["concept"]) if taxa else traits["key"].copy()
    categories = index.keys_of("category", candidates["concept"])
    salts = np.array(setup.salts)
    count_keys = _count_keys(arrays, spans, wordings, candidates, keys, categories, salts)
    return CandidatePool(spans, candidates, features, count_keys)


@kernel
def _describe_frequencies(
    arrays: Tokens,
    spans: Records,
    wordings: Records,
    candidates: Records,
    frequencies: Table,
    features: Records,
) -> None:
    """The frequency of each span's rarest word: in lower case, and as it is written."""
    folded = cased = 0
    for c in range(len(candidates)):
        p = candidates[c]["span"]
        if not c or p != candidates[c - 1]["span"]:
            span, folded, cased = spans[p], _NO_WORD, _NO_WORD
            for i in range(span["start"], span["end"]):
                token = arrays.tokens[i]
                if token["kind"] <= STOP and not span["gap_start"] <= i < span["gap_end"]:
                    word = arrays.words[token["word"]]
                    folded = min(folded, level_of(frequencies, word["folded"]))
                    cased = min(cased, level_of(frequencies, word["cased"]))
            cased = max(cased, level_of(frequencies, wordings[p]["cased"]))
        features[c]["frequency"], features[c]["own_frequency"] = folded, cased


@kernel
def _covering_scores(token_count: int, spans: Records, marks: Records) -> Floats:
    """For each span, the best score of a mark that covers its first and last token."""
    best = np.zeros(token_count, np.float32)
    for mark in marks:
        for i in range(mark["start"], mark["end"]):
            best[i] = max(best[i], mark["score"])
    scores = np.empty(len(spans), np.float32)
    for s in range(len(spans)):
        scores[s] = min(best[spans[s]["start"]], best[spans[s]["end"] - 1])
    return scores


@step
def _mean(values: Floats, start: int, end: int) -> float:
    total = 0.0
    for i in range(start, end):
        total += values[i]
    return total / max(end - start, 1)


@step
def _describe_span(
    arrays: Tokens, forms: Records, span: Record, coverage: Floats, row: Record
) -> None:
    tokens, words = arrays.tokens, arrays.words
    start, end = span["start"], span["end"]
    is_gapped = span["gap_start"] < end
    row["probability"], row["is_trimmed"] = span["probability"], span["trim"] > 0
    row["first_coverage"] = _mean(coverage, start, span["gap_start"] if is_gapped else start + 1)
    row["last_coverage"] = _mean(coverage, span["gap_end"] if is_gapped else end - 1, end)
    row["least_coverage"], depth = 1, 0
    for i in range(start, end):
        if not span["gap_start"] <= i < span["gap_end"]:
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
        row["other_form_coverage"] = _mean(coverage, form["other_start"], form["other_end"])
    if is_gapped:
        describe_gap(arrays, span, coverage, row)


@kernel
def _describe_spans(
    arrays: Tokens,
    forms: Records,
    detected: Records,
    spans: Records,
    wordings: Records,
    candidates: Records,
    features: Records,
) -> None:
    # The probability that a token is in some mention.
    coverage = np.zeros(len(arrays.tokens), np.float32)
    for span in detected:
        for i in range(span["start"], span["end"]):
            if not span["gap_start"] <= i < span["gap_end"]:
                coverage[i] += span["probability"]
    for c in range(len(candidates)):
        p = candidates[c]["span"]
        if c and p == candidates[c - 1]["span"]:
            features[c] = features[c - 1]
        else:
            _describe_span(arrays, forms, spans[p], coverage, features[c])
            features[c]["words"] = wordings[p]["size"]


@step
def rivals_end(candidates: Records, start: int) -> int:
    """Where the candidates end that share a span with this one."""
    end = start + 1
    while end < len(candidates) and candidates[end]["span"] == candidates[start]["span"]:
        end += 1
    return end


@tiny_step
def _strengths(candidate: Record) -> tuple[int, int, int]:
    fits = candidate["fits"]
    name = 8 * fits[NAME] + candidate["scope"] if fits[NAME] else 0
    return int(name), int(fits[MEMORY]), int(max(fits[OTHER_NAME], fits[OTHER_MEMORY]))


@kernel
def _describe_fits(candidates: Records, traits: Records, features: Records) -> None:
    start = end = 0
    for c in range(len(candidates)):
        if c == end:
            start, end = c, rivals_end(candidates, c)
        candidate, row = candidates[c], features[c]
        fits = candidate["fits"]
        row["name_fit"], row["memory_fit"] = fits[NAME], fits[MEMORY]
        row["other_form_name_fit"], row["other_form_memory_fit"] = (
            fits[OTHER_NAME],
            fits[OTHER_MEMORY],
        )
        row["name_votes"], row["memory_votes"] = candidate["votes"][0], candidate["votes"][1]
        row["scope"], row["name_is_lower"] = candidate["scope"], candidate["is_lower"]
        row["has_children"], row["is_qualified"] = (
            traits[c]["has_children"],
            traits[c]["is_qualified"],
        )
        row["rivals"] = end - start - 1
        name = memory = other = parents = children = 0
        for k in range(start, end):
            if k != c:
                parents += traits[c]["parent"] == candidates[k]["concept"]
                children += traits[k]["parent"] == candidate["concept"]
                rival = _strengths(candidates[k])
                name, memory, other = (
                    max(name, rival[0]),
                    max(memory, rival[1]),
                    max(other, rival[2]),
                )
        row["rival_is_parent"], row["rival_is_child"] = parents, children
        own = _strengths(candidate)
        row["name_lead"], row["memory_lead"] = own[0] - name, own[1] - memory
        row["other_form_lead"] = own[2] - other


@kernel
def _describe_overlaps(
    token_count: int, spans: Records, candidates: Records, features: Records
) -> None:
    """Whether a longer name, or a likelier one, lies on the same tokens."""
    most_words = np.zeros(token_count, np.float32)
    likeliest = np.zeros(token_count, np.float32)
    for is_reading in (False, True):
        for c in range(len(candidates)):
            span, row = spans[candidates[c]["span"]], features[c]
            for i in range(span["start"], span["end"]):
                if span["gap_start"] <= i < span["gap_end"]:
                    continue
                if is_reading:
                    row["longer_name"] = max(row["longer_name"], most_words[i] - row["words"])
                    lead = likeliest[i] - row["probability"]
                    row["best_named_overlap"] = max(row["best_named_overlap"], lead)
                elif candidates[c]["fit"] >= STEMS and not row["gap_size"]:
                    most_words[i] = max(most_words[i], row["words"])
                    likeliest[i] = max(likeliest[i], row["probability"])


@kernel
def _describe_documents(
    documents: Ints, spans: Records, wordings: Records, candidates: Records, features: Records
) -> None:
    """How the same wording fares elsewhere in the document, and whether other wordings there
    name the same concept."""
    keys = np.empty(len(spans), np.uint64)
    for p in range(len(spans)):
        keys[p] = combine(wordings[p]["cased"], np.uint64(documents[p]))
    wording_of, firsts = number_keys(keys)
    best, total, count = np.zeros((3, len(firsts)), np.float32)
    for p in range(len(spans)):
        w, probability = wording_of[p], spans[p]["probability"]
        best[w], total[w], count[w] = (
            max(best[w], probability),
            total[w] + probability,
            count[w] + 1,
        )

    keys = np.empty(len(candidates), np.uint64)
    for c in range(len(candidates)):
        document = documents[candidates[c]["span"]]
        keys[c] = combine(np.uint64(candidates[c]["concept"]), np.uint64(document))
    concept_of, firsts = number_keys(keys)
    # The two best supports of each concept that have different bags.
    top, runner_up, summed = np.zeros((3, len(firsts)), np.float32)
    top_bag = np.zeros(len(firsts), np.uint64)
    for c in range(len(candidates)):
        k, p = concept_of[c], candidates[c]["span"]
        if max(candidates[c]["fits"][NAME], candidates[c]["fits"][MEMORY]) < STEMS:
            continue
        support, bag = spans[p]["probability"], wordings[p]["bag"]
        summed[k] += support
        if bag != top_bag[k]:
            runner_up[k] = max(runner_up[k], min(support, top[k]))
        if support > top[k]:
            top[k], top_bag[k] = support, bag

    for c in range(len(candidates)):
        k, p, row = concept_of[c], candidates[c]["span"], features[c]
        w = wording_of[p]
        row["wording_best"], row["wording_mean"] = best[w], total[w] / count[w]
        row["wording_count"] = count[w]
        row["concept_support"] = summed[k]
        row["concept_elsewhere"] = runner_up[k] if wordings[p]["bag"] == top_bag[k] else top[k]


@step
def stem_at(arrays: Tokens, i: int, sentence: int) -> Key:
    if not arrays.sentences[sentence] <= i < arrays.sentences[sentence + 1]:
        return NO_KEY
    return np.uint64(arrays.words[arrays.tokens[i]["word"]]["stem"])


@kernel
def _count_keys(
    arrays: Tokens,
    spans: Records,
    wordings: Records,
    candidates: Records,
    concepts: Keys,
    categories: Keys,
    salts: Ints,
) -> Keys:
    keys = np.empty((len(candidates), len(COUNTS)), np.uint64)
    for c in range(len(candidates)):
        candidate = candidates[c]
        span, wording = spans[candidate["span"]], wordings[candidate["span"]]
        sentence = arrays.tokens[span["start"]]["sentence"]
        form = np.uint64(span["gap_start"] < span["end"]) + np.uint64(2 * (span["trim"] > 0))
        concept = combine(concepts[c], form)
        closeness = np.uint64(min(candidate["fit"], STEMS)) + np.uint64(8) * form
        standing = np.uint64(1 + candidate["scope"] if candidate["fits"][NAME] >= STEMS else 0)
        missing, extra = np.uint64(candidate["missing"]), np.uint64(candidate["extra"])
        opening = pattern = NO_KEY
        if span["gap_start"] < span["end"]:
            opening = combine(closeness, stem_at(arrays, span["start"], sentence))
            pattern = gap_pattern(arrays, span)
            missing = stem_at(arrays, span["gap_start"], sentence)
            extra = stem_at(arrays, span["gap_end"] - 1, sentence)
        before = stem_at(arrays, span["start"] - 1, sentence)
        after = stem_at(arrays, span["end"], sentence)
        head = stem_at(arrays, span["end"] - 1, sentence)
        subjects = (  # in the order of COUNTS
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
            combine(closeness, categories[c]) if categories[c] else NO_KEY,
        )
        for t in range(len(COUNTS)):
            keys[c, t] = combine(subjects[t], np.uint64(salts[t])) if subjects[t] else NO_KEY
    return keys

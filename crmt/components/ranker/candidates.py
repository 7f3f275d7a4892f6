"""The concepts that each span may name, and the routes that lead to them."""

import numpy as np

from crmt.components.ranker.settings import Limits
from crmt.jit.arrays import grown
from crmt.jit.compiler import kernel, tiny_step
from crmt.jit.hashing import NO_KEY, combine
from crmt.jit.tables import Table, find
from crmt.jit.types import Key, Keys, Record, Records
from crmt.ontology.lexicon import BAG, PARTIAL, SHARED, SPELLED, is_visible
from crmt.ontology.memory import Lexicons
from crmt.text.abbreviations import LONG, SHORT
from crmt.text.phrases import Phrase, add_word, empty_phrase, wordless_phrase
from crmt.text.tokens import Tokens

# The routes. The last two read the span with each abbreviation in its other form.
NAME, MEMORY, OTHER_NAME, OTHER_MEMORY = range(4)
# How closely the text fits a name: with a word swapped, added or left out; by stems; by spelling.
NO_FIT, SWAPPED, EXTRA, MISSING, STEMS, LOOSE, FOLDED, CASED = range(8)

CANDIDATE = np.dtype(
    [
        ("span", "i4"),
        ("concept", "i4"),
        ("fits", "u1", (4,)),  # by route
        ("votes", "u2", (2,)),  # the names, and the wordings from training, that lead to it
        ("is_attested", "?"),  # whether several training documents spelled it just so
        # The rest describes the closest fit.
        ("missing", "u4"),  # the stem of the name's word that the text lacks
        ("extra", "u4"),  # and the reverse
        ("fit", "u1"),
        ("scope", "u1"),
        ("is_lower", "?"),
    ],
    align=True,
)
WORDING = np.dtype([("cased", "u8"), ("loose", "u8"), ("bag", "u8"), ("size", "i4")], align=True)


@tiny_step
def _add(phrase: Phrase, word: Record, bags: Keys, size: int) -> tuple[Phrase, int]:
    if word["bag"] != NO_KEY and size < len(bags):
        bags[size] = word["bag"]
    return add_word(phrase, word), size + (word["bag"] != NO_KEY)


@tiny_step
def _spell(
    arrays: Tokens, forms: Records, span: Record, swapped: bool, bags: Keys
) -> tuple[Phrase, int]:
    """A span's phrase and its number of words, whose stems are put in `bags`."""
    tokens, words = arrays.tokens, arrays.words
    phrase, size, i = empty_phrase(), 0, np.int64(span["start"])
    while i < span["end"]:
        form = forms[i]
        limit = span["gap_start"] if i < span["gap_start"] else span["end"]
        is_whole = i == span["start"] and form["end"] == span["end"]
        has_other_form = form["role"] == SHORT or (form["role"] == LONG and is_whole)
        if swapped and has_other_form and form["end"] <= limit:
            for k in range(form["other_start"], form["other_end"]):
                phrase, size = _add(phrase, words[tokens[k]["word"]], bags, size)
            i = np.int64(form["end"])
        else:
            w = tokens[i]["word"]
            w = words[w]["core"] if span["trim"] and i == span["start"] else w
            phrase, size = _add(phrase, words[w], bags, size)
            i += 1
        if i == span["gap_start"]:
            i = np.int64(span["gap_end"])
    if not size:
        phrase = wordless_phrase(tokens, words, span["start"], span["end"])
    return phrase, size


@tiny_step
def _note(found: Records, count: int, entry: Record, route: int, fit: int, extra: Key) -> int:
    k = 0
    while k < count and found[k]["concept"] != entry["concept"]:
        k += 1
    if k == len(found):
        return count
    candidate = found[k]
    candidate["concept"] = entry["concept"]
    candidate["votes"][route % 2] += 1
    candidate["is_attested"] |= route == MEMORY and fit == CASED and entry["source"] == SHARED
    if route in (NAME, OTHER_NAME) and fit > max(
        candidate["fits"][NAME], candidate["fits"][OTHER_NAME]
    ):
        candidate["scope"], candidate["is_lower"] = entry["scope"], entry["is_lower"]
    candidate["fits"][route] = max(candidate["fits"][route], fit)
    if fit > candidate["fit"]:
        candidate["fit"], candidate["extra"] = fit, extra
        candidate["missing"] = entry["detail"] if fit in (SWAPPED, MISSING) else 0
    return max(count, k + 1)


@tiny_step
def _gather(
    lexicon: Table,
    key: Key,
    held_out: int,
    how: tuple[int, int, Key],
    found: Records,
    count: int,
) -> int:
    """Note the concepts under a key. `how` is the route, the fit, and the cased spelling or the
    extra word, as the fit needs."""
    route, fit, detail = how
    first, last = find(lexicon, key)
    for i in range(first, last):
        entry = lexicon.entries[i]
        if not is_visible(entry, held_out):
            continue
        if fit == FOLDED:
            exact = LOOSE if entry["is_loose"] else FOLDED + (entry["detail"] == np.uint32(detail))
            count = _note(found, count, entry, route, exact, NO_KEY)
        elif fit != SWAPPED or entry["detail"] != np.uint32(detail):
            count = _note(found, count, entry, route, fit, detail)
    return count


@tiny_step
def _exact(
    lexicon: Table, phrase: Phrase, held_out: int, route: int, found: Records, count: int
) -> int:
    key, how = combine(phrase.folded, SPELLED), (route, FOLDED, phrase.cased)
    count = _gather(lexicon, key, held_out, how, found, count)
    if phrase.loose != phrase.folded:
        key, how = combine(phrase.loose, SPELLED), (route, LOOSE, NO_KEY)
        count = _gather(lexicon, key, held_out, how, found, count)
    return _gather(
        lexicon, combine(phrase.bag, BAG), held_out, (route, STEMS, NO_KEY), found, count
    )


@tiny_step
def _near(
    lexicon: Table, bag: Key, bags: Keys, held_out: int, route: int, found: Records, count: int
) -> int:
    how = (route, MISSING, NO_KEY)
    count = _gather(lexicon, combine(bag, PARTIAL), held_out, how, found, count)
    for kind, fit in ((BAG, EXTRA), (PARTIAL, SWAPPED)):
        for extra in bags:
            if extra != bag:
                how = (route, fit, extra)
                count = _gather(lexicon, combine(bag - extra, kind), held_out, how, found, count)
    return count


@tiny_step
def _candidates_of(
    arrays: Tokens,
    forms: Records,
    lexicons: Lexicons,
    limits: Limits,
    span: Record,
    bags: Keys,
    wording: Record,
    found: Records,
) -> int:
    held_out = arrays.tokens[span["start"]]["document"] if lexicons.cross_fit else SHARED
    may_guess = span["probability"] >= limits.least_probability_to_guess and not span["trim"]
    count = 0
    for swapped in (False, True):
        phrase, size = _spell(arrays, forms, span, swapped, bags)
        if not swapped:
            wording["cased"], wording["loose"] = phrase.cased, phrase.loose
            wording["bag"], wording["size"] = phrase.bag, size
        if swapped and phrase.bag == wording["bag"]:
            break
        route = OTHER_NAME if swapped else NAME
        count = _exact(lexicons.names, phrase, held_out, route, found, count)
        count = _exact(lexicons.memory, phrase, held_out, route + 1, found, count)
        by_name = by_memory = False
        for k in range(count):
            by_name |= found[k]["fits"][route] >= LOOSE
            by_memory |= found[k]["fits"][route + 1] >= LOOSE
        if may_guess and not by_name and 0 < size <= len(bags):
            # A remembered wording is still tried as part of a name, but no word of it is dropped.
            room = found[: max(count, limits.most_candidates_to_guess)]
            own = bags[: 0 if by_memory else size]
            count = _near(lexicons.memory, phrase.bag, own, held_out, route + 1, room, count)
            count = _near(lexicons.names, phrase.bag, own, held_out, route, room, count)
    return count


@kernel
def find_candidates(
    arrays: Tokens, forms: Records, lexicons: Lexicons, spans: Records, limits: Limits
) -> tuple[Records, Records]:
    """The candidates, grouped by span, and the wording of each span."""
    wordings = np.zeros(len(spans), WORDING)
    candidates = np.zeros(limits.most_candidates + 2 * len(spans), CANDIDATE)
    bags = np.empty(limits.most_words_to_guess, np.uint64)
    count = 0
    for p in range(len(spans)):
        if count + limits.most_candidates > len(candidates):
            candidates = grown(candidates, 0)
        found = candidates[count : count + limits.most_candidates]
        for k in range(
            _candidates_of(arrays, forms, lexicons, limits, spans[p], bags, wordings[p], found)
        ):
            found[k]["span"] = p
            count += 1
    return candidates[:count], wordings

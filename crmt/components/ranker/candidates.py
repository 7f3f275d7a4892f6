"""The concepts that each place may name, and the routes that lead to them."""

import numpy as np

from crmt.jit.compiler import kernel, step, tiny_step
from crmt.jit.hashing import NO_KEY, combine
from crmt.jit.tables import Table, find
from crmt.jit.types import Array, Key, Record
from crmt.ontology.lexicon import BAG, PARTIAL, SHARED, SPELLED, is_visible
from crmt.ontology.memory import Lexicons
from crmt.text.abbreviations import LONG, SHORT
from crmt.text.phrases import Phrase, add_word, empty_phrase, wordless_phrase
from crmt.text.tokens import Tokens

# The routes. A twin is the same place with long and short forms swapped.
NAME, MEMORY, TWIN_NAME, TWIN_MEMORY = range(4)
# How closely the text fits a name: with a word swapped, added or left out; by roots; by spelling.
NO_FIT, SWAPPED, EXTRA, MISSING, ROOTS, LOOSE, FOLDED, CASED = range(8)

CANDIDATE = np.dtype(
    [
        ("place", "i4"),
        ("concept", "i4"),
        ("fits", "u1", (4,)),  # by route
        # The rest describes the closest fit.
        ("missing", "u4"),  # the root of the name's word that the text lacks
        ("extra", "u4"),  # and the reverse
        ("fit", "u1"),
        ("scope", "u1"),
        ("is_lower", "?"),
    ],
    align=True,
)
WORDING = np.dtype([("cased", "u8"), ("loose", "u8"), ("bag", "u8"), ("size", "i4")], align=True)

_MOST_CANDIDATES = 20
_MOST_WORDS = 6
_LEAST_PROBABILITY_TO_GUESS = 0.05


@tiny_step
def _add(phrase: Phrase, word: Record, bags: Array, size: int) -> tuple[Phrase, int]:
    if word["bag"] != NO_KEY and size < len(bags):
        bags[size] = word["bag"]
    return add_word(phrase, word), size + (word["bag"] != NO_KEY)


@step
def _spell(
    arrays: Tokens, forms: Array, place: Record, twin: bool, bags: Array
) -> tuple[Phrase, int]:
    """The phrase of a place or its twin, and its number of words, whose bags are put in `bags`."""
    tokens, words = arrays.tokens, arrays.words
    phrase, size, i = empty_phrase(), 0, np.int64(place["start"])
    while i < place["end"]:
        form = forms[i]
        limit = place["gap_start"] if i < place["gap_start"] else place["end"]
        is_whole = i == place["start"] and form["end"] == place["end"]
        has_twin = form["role"] == SHORT or (form["role"] == LONG and is_whole)
        if twin and has_twin and form["end"] <= limit:
            for k in range(form["twin_start"], form["twin_end"]):
                phrase, size = _add(phrase, words[tokens[k]["word"]], bags, size)
            i = np.int64(form["end"])
        else:
            w = tokens[i]["word"]
            w = words[w]["core"] if place["trim"] and i == place["start"] else w
            phrase, size = _add(phrase, words[w], bags, size)
            i += 1
        if i == place["gap_start"]:
            i = np.int64(place["gap_end"])
    if not size:
        phrase = wordless_phrase(tokens, words, place["start"], place["end"])
    return phrase, size


@step
def _note(found: Array, count: int, entry: Record, route: int, fit: int, extra: Key) -> int:
    k = 0
    while k < count and found[k]["concept"] != entry["concept"]:
        k += 1
    if k == _MOST_CANDIDATES:
        return count
    candidate = found[k]
    candidate["concept"] = entry["concept"]
    if route in (NAME, TWIN_NAME) and fit > max(
        candidate["fits"][NAME], candidate["fits"][TWIN_NAME]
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
    found: Array,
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


@step
def _exact(
    lexicon: Table, phrase: Phrase, held_out: int, route: int, found: Array, count: int
) -> int:
    key, how = combine(phrase.folded, SPELLED), (route, FOLDED, phrase.cased)
    count = _gather(lexicon, key, held_out, how, found, count)
    if phrase.loose != phrase.folded:
        key, how = combine(phrase.loose, SPELLED), (route, LOOSE, NO_KEY)
        count = _gather(lexicon, key, held_out, how, found, count)
    return _gather(
        lexicon, combine(phrase.bag, BAG), held_out, (route, ROOTS, NO_KEY), found, count
    )


@step
def _near(
    lexicon: Table, bag: Key, bags: Array, held_out: int, route: int, found: Array, count: int
) -> int:
    how = (route, MISSING, NO_KEY)
    count = _gather(lexicon, combine(bag, PARTIAL), held_out, how, found, count)
    for kind, fit in ((BAG, EXTRA), (PARTIAL, SWAPPED)):
        for extra in bags:
            if extra != bag:
                how = (route, fit, extra)
                count = _gather(lexicon, combine(bag - extra, kind), held_out, how, found, count)
    return count


@step
def _candidates_of(
    arrays: Tokens,
    forms: Array,
    lexicons: Lexicons,
    place: Record,
    bags: Array,
    wording: Record,
    found: Array,
) -> int:
    held_out = arrays.tokens[place["start"]]["document"] if lexicons.cross_fit else SHARED
    may_guess = place["probability"] >= _LEAST_PROBABILITY_TO_GUESS and not place["trim"]
    count = 0
    for twin in (False, True):
        phrase, size = _spell(arrays, forms, place, twin, bags)
        if not twin:
            wording["cased"], wording["loose"] = phrase.cased, phrase.loose
            wording["bag"], wording["size"] = phrase.bag, size
        if twin and phrase.bag == wording["bag"]:
            break
        route = TWIN_NAME if twin else NAME
        count = _exact(lexicons.names, phrase, held_out, route, found, count)
        count = _exact(lexicons.memory, phrase, held_out, route + 1, found, count)
        by_name = by_memory = False
        for k in range(count):
            by_name |= found[k]["fits"][route] >= LOOSE
            by_memory |= found[k]["fits"][route + 1] >= LOOSE
        if may_guess and not by_name and 0 < size <= _MOST_WORDS:
            # A remembered wording is still tried as part of a name, but no word of it is dropped.
            own = bags[: 0 if by_memory else size]
            count = _near(lexicons.memory, phrase.bag, own, held_out, route + 1, found, count)
            count = _near(lexicons.names, phrase.bag, own, held_out, route, found, count)
    return count


@kernel
def find_candidates(
    arrays: Tokens, forms: Array, lexicons: Lexicons, places: Array
) -> tuple[Array, Array]:
    """The candidates, grouped by place, and the wording of each place."""
    wordings = np.zeros(len(places), WORDING)
    candidates = np.zeros(_MOST_CANDIDATES + 2 * len(places), CANDIDATE)
    bags = np.empty(_MOST_WORDS, np.uint64)
    count = 0
    for p in range(len(places)):
        if count + _MOST_CANDIDATES > len(candidates):
            candidates = np.concatenate((candidates, np.zeros(len(candidates), CANDIDATE)))
        found = candidates[count:]
        for k in range(
            _candidates_of(arrays, forms, lexicons, places[p], bags, wordings[p], found)
        ):
            found[k]["place"] = p
            count += 1
    return candidates[:count], wordings

"""The names that a text may use for a term."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

from crmt.ontology import lexicon
from crmt.ontology.terms import Term
from crmt.text.mending import mend

QUALIFIED = re.compile(r"(.{3,}) \([^()]+\)")
_BINOMIAL = re.compile(r"([A-Z])[a-z]{3,} ([a-z]{3,})")
_CAPITAL = re.compile(r"\b[A-Z](?=[a-z]{2,}\b)")
_SCOPES = {
    "EXACT": lexicon.EXACT,
    "NARROW": lexicon.NARROW,
    "BROAD": lexicon.BROAD,
    "RELATED": lexicon.RELATED,
}
# Types of synonym that hold data, or a name that the ontology has withdrawn.
_NO_WORDING = re.compile(r"smiles|inchi|formula|mass|charge|obsolete|discarded", re.IGNORECASE)
# The Latin and Greek plurals that `spelling.loosen` cannot undo, since few such endings are plural.
_PLURALS = {
    "um": "a",
    "us": "i",
    "drion": "dria",
    "glion": "glia",
    "zoon": "zoa",
    "oma": "omata",
    "sis": "ses",
    "tis": "tes",
    "ris": "rides",
    "mis": "mides",
    "ex": "ices",
    "ix": "ices",
}
_SINGULAR = re.compile(rf"(?:{'|'.join(_PLURALS)})$")
# An element's "plural" is its oxide or its namesake: alumina, India.
_ELEMENT = re.compile(
    r"(?:alumin|americ|beryll|californ|cer|chrom|franc|gall|german|hafn|ind|lanthan|lith|magnes"
    r"|niob|platin|polon|ruthen|samar|scand|stront|tantal|thor|titan|uran|vanad|yttr|zircon)i?um"
)
_SHORTEST_SINGULAR = 4
_SAMPLED = 50_000


def names_of(term: Term, *, capitalised: bool) -> Iterator[tuple[str, int]]:
    """Each with its scope. In a `capitalised` vocabulary, a word's capital says nothing."""
    for text, scope in _stated(term):
        text = _CAPITAL.sub(_lower, text) if capitalised else text
        yield text, scope
        if not text.isascii() and (mended := mend(text)) != text and "†" not in mended:
            yield mended, scope
    if not capitalised and (binomial := _BINOMIAL.fullmatch(term.name)):
        yield f"{binomial[1]}. {binomial[2]}", lexicon.DERIVED


def plurals_of(names: Sequence[str]) -> Iterator[tuple[int, str]]:
    """The Latin and Greek plurals that are no names yet, each after its singular's position."""
    plurals = [
        (n, own) for n, name in enumerate(names) if name.islower() and (own := _plural(name))
    ]
    taken = {plural for _, plural in plurals}.intersection(map(str.lower, names))
    return (each for each in plurals if each[1] not in taken)


def are_capitalised(terms: Collection[Term]) -> bool:
    """Whether most names give a capital to an ordinary word, and not to a genus or a symbol."""
    names = [term.name.split() for term in islice(terms, 0, None, len(terms) // _SAMPLED + 1)]
    ordinary = {word for words in names for word in words if word.islower()}
    capitalised = [
        words
        for words in names
        if words and _CAPITAL.match(words[0])
        if words[0].lower() in ordinary or (len(words) > 1 and _CAPITAL.match(words[-1]))
    ]
    return 2 * len(capitalised) > len(names)


def _stated(term: Term) -> Iterator[tuple[str, int]]:
    yield term.name, lexicon.PREFERRED
    for text, scope, kind in term.synonyms:
        if not (_NO_WORDING.search(kind) or text.startswith("InChI=")):
            yield text, lexicon.LABEL if "label" in kind.lower() else _SCOPES[scope]
    if qualified := QUALIFIED.fullmatch(term.name):
        yield qualified[1], lexicon.DERIVED


def _plural(name: str) -> str:
    word = name.rpartition(" ")[2]
    is_countable = len(word) >= _SHORTEST_SINGULAR and not _ELEMENT.fullmatch(word)
    ending = _SINGULAR.search(word) if is_countable else None
    return name.removesuffix(ending[0]) + _PLURALS[ending[0]] if ending else ""


def _lower(match: re.Match[str]) -> str:
    return match[0].lower()

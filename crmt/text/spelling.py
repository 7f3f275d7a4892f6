"""Three ever coarser spellings of a word, so that variants of a name meet.

| word     | folded   | loose    | stem   |
|----------|----------|----------|--------|
| Neurons  | neurons  | neuron   | neuron |
| nuclei   | nuclei   | nucleus  | nucl   |
| β        | beta     | b        | b      |

Saved models hold keys made from these, so a change here needs a new model format version.
"""

import re
import unicodedata
from itertools import product

_GREEK_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho "
    "sigma sigma tau upsilon phi chi psi omega"
)
_FOLDS = str.maketrans(
    {chr(ord("α") + i): name for i, name in enumerate(_GREEK_NAMES.split())}
    | dict.fromkeys("‐‑‒–—―−", "-")
    | dict.fromkeys("‘’‚′`´ʼ", "'")
    | dict.fromkeys("“”„″", '"')
    # Typesetters put ß for β, and ∆ for Δ.
    | {"ß": "beta", "∆": "delta"}
)

# V and X are left out: more often than numerals, they are letters, as in "X chromosome".
_SYMBOLS = {
    **{name: name[0] for name in ("alpha", "beta", "gamma", "delta", "epsilon", "kappa", "zeta")},
    "i": "1",
    "ii": "2",
    "iii": "3",
    "iv": "4",
    "vi": "6",
    "vii": "7",
    "viii": "8",
    "ix": "9",
}
_ORDINALS = {"first": "1", "second": "2", "third": "3", "fourth": "4", "fifth": "5", "sixth": "6"}
_NUMBERS = {"one": "1", "two": "2", "three": "3", "four": "4", "five": "5", "six": "6"}
_IRREGULAR_PLURALS = {
    "mice": "mouse",
    "lice": "louse",
    "teeth": "tooth",
    "feet": "foot",
    "geese": "goose",
    "calves": "calf",
    "leaves": "leaf",
    "viscera": "viscus",
    "corpora": "corpus",
    "foramina": "foramen",
    "lumina": "lumen",
}


class _Endings:
    """Replaces the longest of these endings that leaves enough of the word."""

    def __init__(self, replacements: dict[str, str], least_left: int) -> None:
        self._replacements = {ending[::-1]: new for ending, new in replacements.items()}
        # A match at the start of the reversed word is far quicker than a search for its end.
        longest_first = "|".join(sorted(self._replacements, key=len, reverse=True))
        self._match = re.compile(f"(?:{longest_first})(?=.{{{least_left}}})").match

    def __call__(self, word: str) -> str:
        found = self._match(word[::-1])
        return word[: -found.end()] + self._replacements[found[0]] if found else word


def _dropped(*parts: str) -> dict[str, str]:
    """Every ending that is one choice from each part, where "-" is nothing."""
    choices = product(*map(str.split, parts))
    return {"".join(choice).replace("-", ""): "" for choice in choices}


_singular = _Endings(
    {"ies": "y", "sses": "ss", "uses": "us", "xes": "x", "ches": "ch", "shes": "sh", "s": ""}
    | {"ae": "a", "ei": "eus", "li": "lus"},
    least_left=3,
)
_NOT_PLURAL = ("ss", "is", "us")
_LATIN_PLURAL = re.compile(r"(?:(?<=cor)tices|(?<=matr|pend|.hel)ices|(?<=phala|.meni)nges)$")
_LATIN_SINGULARS = {"tices": "tex", "ices": "ix", "nges": "nx"}
_BRITISH = re.compile(
    r"ae(?=.)|oe(?=[^s])|sulph|our(?<=......)|is(?<=.....)(?=ed?$|ing|ation)"
    r"|ys(?<=.....)(?=ed?$|ing|ation)|re$"
)
_AMERICAN = {"ae": "e", "oe": "e", "sulph": "sulf", "our": "or", "is": "iz", "ys": "yz", "re": "er"}

_underived = _Endings(
    _dropped("- iz at izat", "ion ions ional ionally ing ed e ive ory")
    | _dropped("- e i at ic", "al ally")
    | _dropped("- e i", "ar ary an ous um us a on")
    | _dropped("ic atic ity ism is ly ex i o y"),
    least_left=3,
)
_undoubled = _Endings({2 * letter: letter for letter in "bdglmnprt"}, least_left=3)
_underived_again = _Endings(_dropped("on ion ment al ic"), least_left=4)
_alternated = _Endings(
    {
        "llul": "ll",  # cellular, cell
        "ul": "l",  # vesicular, vesicle
        "yt": "ys",  # proteolytic, proteolysis
        "ot": "os",  # mitotic, mitosis
        "et": "es",  # cytokinetic, cytokinesis
        "apt": "aps",  # synaptic, synapse
        "ript": "rib",  # transcription, transcribe
        "vis": "vid",  # division, divide
        "uct": "uc",  # production, produce
        "ific": "if",  # modification, modify
    },
    least_left=2,
)

_PREFIX = re.compile(
    r"(?:ante|anti|auto|bi|co|dys|extra|hetero|homo|hyper|hypo|inter|intra|juxta|mal|micro|mid|mis"
    r"|mono|multi|non|over|peri|poly|post|pre|re|sub|super|trans|under|un)(?=[a-z]{4})"
    r"|(?:kilo|macro|mega|nano|oligo)(?=[a-z]{4})|[km](?=bp?$)"
)

STOP_WORDS = frozenset({"the", "an", "of", "to", "in", "for", "by", "from", "with", "within"})
CONJUNCTIONS = frozenset({"and", "or", "nor", "but", "versus", "vs"})


def fold(word: str) -> str:
    """Lower case, with no accents, Greek spelled out, and one kind of hyphen and quote."""
    if word.isascii():
        return "'" if word == "`" else word.lower()
    letters = unicodedata.normalize("NFKD", word.translate(_FOLDS)).lower().translate(_FOLDS)
    return "".join(c for c in letters if unicodedata.category(c) not in ("Mn", "Cf", "Zs"))


def loosen(folded: str) -> str:
    """The American singular; a Greek letter's initial; a Roman numeral's digits."""
    if known := _SYMBOLS.get(folded) or _IRREGULAR_PLURALS.get(folded):
        return known
    if folded.endswith(("ices", "nges")) and (latin := _LATIN_PLURAL.search(folded)):
        folded = folded[: latin.start()] + _LATIN_SINGULARS[latin[0]]
    elif not folded.endswith(_NOT_PLURAL):
        folded = _singular(folded)
    if len(folded) < 5:
        return folded
    return _BRITISH.sub(lambda british: _AMERICAN[british[0]], folded)


def stem(loose: str) -> str:
    """What a noun shares with its adjective and verb: `neuronal`, `neuron`; `fused`, `fusion`.

    Porter's stemmer keeps most of anatomy's Latin and Greek pairs apart.
    """
    if number := _ORDINALS.get(loose) or _NUMBERS.get(loose):
        return number
    if len(loose) < 5:
        return loose.removesuffix("a") if loose.endswith("ia") else loose
    short = _undoubled(_underived(loose))
    return _alternated(_underived_again(short) if len(short) > 5 else short)


def prefix_length(word: str) -> int:
    """How much of the word may be a prefix that a mention leaves out, as in "post|natal"."""
    prefix = _PREFIX.match(word[:1].lower() + word[1:]) if word.isascii() else None
    return prefix.end() if prefix else 0

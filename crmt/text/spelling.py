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
_PLURAL_ENDINGS = {
    "ies": "y",
    "sses": "ss",
    "uses": "us",
    "xes": "x",
    "ches": "ch",
    "shes": "sh",
    "ae": "a",
    "ei": "eus",
    "li": "lus",
    "tices": "tex",
    "ices": "ix",
    "nges": "nx",
    "s": "",
}
_PLURAL = re.compile(r"(?<=...)(?:ies|sses|uses|xes|ches|shes|ae|ei|li|(?<![siu])s)$")
_LATIN_PLURAL = re.compile(r"(?:(?<=cor)tices|(?<=matr|pend|.hel)ices|(?<=phala|.meni)nges)$")
_BRITISH = re.compile(r"ae(?=.)|oe(?=[^s])|sulph|(?<=...)our|(?<=...)[iy]s(?=ed?$|ing|ation)|re$")
_AMERICAN = {"ae": "e", "oe": "e", "sulph": "sulf", "our": "or", "is": "iz", "ys": "yz", "re": "er"}

_DERIVATION = re.compile(
    r"(?<=...)(?:"
    r"(?:iz|at|izat)?(?:ions?|ional|ionally|ing|ed|e|ive|ory)"
    r"|(?:[ei]|at|ic)?(?:al|ally)|[ei]?(?:ar|ary|an|ous|um|us|a|on)|(?:at)?ic|ity|ism|is|ly|ex|[ioy]"
    r")$"
)
_INNER_DERIVATION = re.compile(r"(?<=....)(?:i?on|ment|al|ic)$")
_ALTERNATIONS = {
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
}
_ALTERNATION = re.compile(f"(?<=..)(?:{'|'.join(_ALTERNATIONS)})$")
_DOUBLED = re.compile(r"(?<=...)([bdglmnprt])\1$")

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
    if plural := _LATIN_PLURAL.search(folded) or _PLURAL.search(folded):
        folded = folded[: plural.start()] + _PLURAL_ENDINGS[plural[0]]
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
    short = _DERIVATION.sub("", loose, count=1)
    if _DOUBLED.search(short):
        short = short[:-1]
    if len(short) > 5:
        short = _INNER_DERIVATION.sub("", short, count=1)
    if changed := _ALTERNATION.search(short):
        return short[: changed.start()] + _ALTERNATIONS[changed[0]]
    return short


def prefix_length(word: str) -> int:
    """How much of the word may be a prefix that a mention leaves out, as in "post|natal"."""
    prefix = _PREFIX.match(word[:1].lower() + word[1:]) if word.isascii() else None
    return prefix.end() if prefix else 0

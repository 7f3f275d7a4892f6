"""A lenient OBO reader: it looks only at the tags that we use, so other faults reject nothing."""

import re
from collections.abc import Iterable
from itertools import chain
from sys import intern
from typing import cast

from crmt.ids import ontology_prefix, to_curie
from crmt.ontology.terms import Ontology, Scope, Synonym, Term

ADJECTIVE = "adjective"
"""The kind of a synonym made from a relational adjective: `renal` for kidney."""
ADJECTIVE_PROPERTIES = ("has_relational_adjective", "UBPROP:0000007")

_OLD_SYNONYM_TAGS = {
    "exact_synonym": "EXACT",
    "narrow_synonym": "NARROW",
    "broad_synonym": "BROAD",
    "related_synonym": "RELATED",
}
_LINE = re.compile(
    r"^[ \t]*(\[(?=\w+\])|(?:id|name|is_a|synonym|namespace|alt_id|intersection_of|is_obsolete"
    r"|replaced_by|property_value|data-version|date|default-namespace|ontology"
    rf"|{'|'.join(_OLD_SYNONYM_TAGS)}):)[ \t]*(.*)",
    re.MULTILINE,
)
# The text ends at the first quote that a scope or a list follows, so it may hold bare quotes.
_SYNONYM = re.compile(
    r'"(.*?)"(?:\s+(EXACT|NARROW|BROAD|RELATED)\b(?:\s+([^\s\[{!]+))?|\s+\[|\s*(?:!.*)?$)'
)
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"')
_ID = re.compile(r"(?:[^\s!{\\]|\\.)*")
_COMMENT = re.compile(r"\s+!(?:\s.*)?$")
_QUALIFIERS = re.compile(r'\s+\{[\w:/.#-]+\s*=\s*".*"\s*\}$')
_ESCAPE = re.compile(r"\\(.)")
_BLANKS = {"n": " ", "t": " ", "W": " "}


def parse_obo(blocks: Iterable[str]) -> Ontology:
    """The `[Term]` stanzas of a file, given as blocks of whole lines."""
    header: dict[str, str] = {}
    terms: dict[str, Term] = {}
    term: Term | None = None
    in_header = True
    for tag, value in chain.from_iterable(map(_LINE.findall, blocks)):
        if tag == "[":
            in_header = False
            is_term = value.startswith("Term]")
            term = Term("", namespace=header.get("default-namespace:", "")) if is_term else None
        elif term is None:
            if in_header:
                header[tag] = _plain(value)
        elif tag == "id:":
            # A class may have several stanzas, which add up.
            term.id = _identifier(value)
            if term.id:
                term = terms.setdefault(term.id, term)
        elif tag == "name:":
            term.name = term.name or _plain(value)
        elif tag == "is_a:":
            _add_parent(term, _identifier(value))
        else:
            _read_other_tag(term, tag[:-1], value)
    return Ontology(
        terms,
        version=header.get("data-version:") or header.get("date:", ""),
        prefixes=(ontology_prefix(header["ontology:"]),) if "ontology:" in header else (),
    )


def _read_other_tag(term: Term, tag: str, value: str) -> None:
    if tag == "synonym" or tag in _OLD_SYNONYM_TAGS:
        if (match := _SYNONYM.match(value)) and (text := _unescape(match[1]).strip()):
            scope = intern(match[2] or _OLD_SYNONYM_TAGS.get(tag, "RELATED"))
            term.synonyms += (Synonym(text, cast(Scope, scope), intern(match[3] or "")),)
    elif tag == "namespace":
        term.namespace = intern(_plain(value))
    elif tag == "alt_id":
        term.aliases += (_identifier(value),)
    elif tag == "intersection_of":
        words = re.split(r"\s[!{]", value, maxsplit=1)[0].split()
        if len(words) == 1:
            _add_parent(term, _identifier(words[0]))
    elif tag == "is_obsolete":
        term.obsolete = value.lower().startswith("true")
    elif tag == "replaced_by":
        term.replaced_by = term.replaced_by or _identifier(value)
    elif tag == "property_value" and _identifier(value) in ADJECTIVE_PROPERTIES:
        match = _QUOTED.search(value)
        if match and match[1]:
            term.synonyms += (Synonym(_unescape(match[1]), "RELATED", ADJECTIVE),)


def _add_parent(term: Term, parent: str) -> None:
    if parent and parent not in term.parents:
        term.parents += (intern(parent),)


def _identifier(value: str) -> str:
    match = _ID.match(value)
    assert match is not None
    return to_curie(_unescape(match[0]))


def _plain(value: str) -> str:
    """An unquoted value. Braces and `!` end it only where they clearly start a trailer."""
    value = value.rstrip()
    if "!" in value:
        value = _COMMENT.sub("", value)
    if value.endswith("}"):
        value = _QUALIFIERS.sub("", value)
    return _unescape(value)


def _unescape(value: str) -> str:
    if "\\" not in value:
        return value
    return _ESCAPE.sub(lambda match: _BLANKS.get(match[1], match[1]), value)

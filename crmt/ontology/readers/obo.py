"""A lenient OBO reader: it looks only at the tags that we use, so other faults reject nothing."""

import re
from collections.abc import Iterable, Mapping
from itertools import chain
from sys import intern
from typing import cast

from crmt.ids import ontology_prefix, to_curie
from crmt.ontology.readers import properties
from crmt.ontology.terms import Ontology, Scope, Term

_OLD_SYNONYM_TAGS = {
    "exact_synonym": "EXACT",
    "narrow_synonym": "NARROW",
    "broad_synonym": "BROAD",
    "related_synonym": "RELATED",
}
_LINE = re.compile(
    r"^[ \t]*(\[(?=\w+\])|(?:id|name|is_a|synonym|namespace|alt_id|intersection_of|is_obsolete"
    r"|def|xref|xref_analog|relationship|replaced_by|property_value"
    r"|data-version|date|default-namespace|idspace|ontology"
    rf"|{'|'.join(_OLD_SYNONYM_TAGS)}):)[ \t]*(.*)",
    re.MULTILINE,
)
# The text ends at the first quote that a scope or a list follows, so it may hold bare quotes.
_SYNONYM = re.compile(
    r'"((?:[^\\"]++|\\.|")*?)"(?:\s+(EXACT|NARROW|BROAD|RELATED)\b(?:\s+([^\s\[{!]+))?|\s+\[|\s*(?:!.*)?$)'
)
_DEFINITION = re.compile(r'"((?:[^\\"]++|\\.|")*?)"\s*(?:\[|$)')
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"')
# An `is_a` that holds only in some species or stage.
_CONDITIONAL = re.compile(r"\{[^}]*\bgci_(relation|filler)\b")
_ID = re.compile(r"(?:[^\s!{\\]|\\.)*")
_COMMENT = re.compile(r"\s+!(?:\s.*)?$")
_QUALIFIERS = re.compile(r'\s+\{[\w:/.#-]+\s*=\s*".*"\s*\}$')
_ESCAPE = re.compile(r"\\(.)")
_BLANKS = {"n": " ", "t": " ", "W": " "}


def parse_obo(blocks: Iterable[str]) -> Ontology:
    """The `[Term]` stanzas of a file, given as blocks of whole lines."""
    header: dict[str, str] = {}
    idspaces: dict[str, str] = {}
    terms: dict[str, Term] = {}
    term: Term | None = None
    in_header = True
    for tag, value in chain.from_iterable(map(_LINE.findall, blocks)):
        if tag == "[":
            in_header = False
            is_term = value.startswith("Term]")
            term = Term("", namespace=header.get("default-namespace:", "")) if is_term else None
        elif term is None:
            if in_header and tag == "idspace:" and len(words := value.split()) > 1:
                idspaces[words[0]] = words[1]
            elif in_header:
                header[tag] = _plain(value)
        elif tag == "id:":
            # A class may have several stanzas, which add up.
            term.id = _identifier(value, idspaces)
            if term.id:
                term = terms.setdefault(term.id, term)
        elif tag == "name:":
            term.name = term.name or _plain(value)
        elif tag == "is_a:":
            if not _CONDITIONAL.search(value):
                properties.add_parent(term, _identifier(value, idspaces))
        else:
            _read_other_tag(term, tag[:-1], value, idspaces)
    return Ontology(
        terms,
        version=header.get("data-version:") or header.get("date:", ""),
        prefixes=(ontology_prefix(header["ontology:"]),) if "ontology:" in header else (),
    )


def _read_other_tag(term: Term, tag: str, value: str, idspaces: Mapping[str, str]) -> None:
    if tag == "synonym" or tag in _OLD_SYNONYM_TAGS:
        if match := _SYNONYM.match(value):
            scope = cast(Scope, intern(match[2] or _OLD_SYNONYM_TAGS.get(tag, "RELATED")))
            properties.add_synonym(term, _unescape(match[1]), scope, match[3] or "")
    elif tag in ("xref", "xref_analog"):
        properties.add_xref(term, _identifier(value, idspaces))
    elif tag == "def":
        if match := _DEFINITION.match(value):
            term.definition = term.definition or _unescape(match[1]).strip()
    elif tag == "namespace":
        term.namespace = intern(_plain(value))
    elif tag == "alt_id":
        term.aliases += (_identifier(value, idspaces),)
    elif tag in ("intersection_of", "relationship") and not _CONDITIONAL.search(value):
        words = re.split(r"\s[!{]", value, maxsplit=1)[0].split()
        if len(words) == 2:
            properties.add_relation(term, words[0], _identifier(words[1], idspaces))
        elif len(words) == 1 and tag == "intersection_of":
            properties.add_parent(term, _identifier(words[0], idspaces))
    elif tag == "is_obsolete":
        term.obsolete = value.lower().startswith("true")
    elif tag == "replaced_by":
        term.replaced_by = term.replaced_by or _identifier(value, idspaces)
    elif tag == "property_value" and (match := _QUOTED.search(value)):
        properties.add_property(term, _identifier(value, idspaces), _unescape(match[1]))


def _identifier(value: str, idspaces: Mapping[str, str]) -> str:
    """The id that starts a value. EFO declares an `idspace`, and writes `efo:EFO_0000001`."""
    match = _ID.match(value)
    assert match is not None
    written = _unescape(match[0])
    name, _, local = written.partition(":")
    if name in idspaces and "://" not in (usual := to_curie(idspaces[name] + local)):
        return usual
    return to_curie(written)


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

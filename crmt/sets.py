"""Annotation sets: the rules of those that crmt knows, and the `--sets` shorthand."""

import re
from collections.abc import Iterable, Mapping, Sequence
from importlib.resources import files
from typing import Any, TypeVar

import yaml
from pydantic import Field

from crmt.errors import CrmtError
from crmt.settings import OneOrMore, Settings


class Species(Settings):
    """How a text shows that its genes are this species'."""

    prefixes: tuple[str, ...] = ()
    """Written before a symbol, as the `h` of `hTERT` is."""
    also: tuple[str, ...] = ()
    """Other taxa that stand for it, such as its genus."""


class SetRules(Settings):
    """What is particular to a set. One of a user's own has these defaults."""

    group: str = ""
    """The word that stands for it and its like in `--sets`."""
    extends: str = ""
    """The set whose rules it starts from, and to which it adds CRAFT's extension classes."""
    vocabulary: OneOrMore = ()
    """Its files in a data folder, or patterns such as `*.gene_info.gz`."""
    prefixes: tuple[str, ...] = ()
    namespace: str = ""
    subtrees: OneOrMore = ()
    excluded_subtrees: OneOrMore = ()
    """These four choose its concepts, as `ontology.selection` explains."""
    root: str = Field(default="", exclude=True)  # Nothing that is trained depends on it.
    """The class above all its concepts, which queries take even if a model leaves it out."""
    mirrors: bool = False
    """Whether an id such as `SO_EXT:0000704` stands for `SO:0000704`."""
    mirrors_all: bool = False
    """Whether every class has such an id, where CRAFT's list of those that do is absent."""
    capitalised: bool = False
    variants: bool = False
    """These two say how its names are indexed, as `ontology.selection` explains."""
    other_release: bool = False
    """Whether its corpora used another release or more species of the vocabulary. A gold id that
    this one lacks then does not show that the candidates for it are wrong."""
    reads: tuple[str, ...] = ()
    """The sets whose mentions it takes as features. They run whenever it does."""
    species: dict[str, Species] = Field(default_factory=dict)
    """For genes: the species that texts are commonly about. The first is the prior."""
    settings: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """By component, the settings that it has wherever the recipe states none."""


_STATED = yaml.safe_load((files("crmt") / "data" / "sets.yaml").read_bytes())
KNOWN_SETS = {
    name: SetRules(**_STATED.get(own.get("extends"), {}) | own) for name, own in _STATED.items()
}
GROUPS = {
    group: tuple(name for name, rules in KNOWN_SETS.items() if rules.group == group)
    for group in dict.fromkeys(rules.group for rules in KNOWN_SETS.values())
}
CORE, EXTENSIONS = GROUPS["core"], GROUPS["extensions"]

_SET_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,63}")

SetChoice = str | Iterable[str] | None
_Value = TypeVar("_Value")


def choose_sets(choice: SetChoice, available: Sequence[str], *, owner: str) -> tuple[str, ...]:
    """The sets that `choice` names, in the order of `available`. None means all of them.

    Letter case is ignored. A group stands for those of its sets that are available.
    `owner` names what has the sets, for messages: "the model".
    """
    if choice is None:
        return tuple(available)
    words = choice.split(",") if isinstance(choice, str) else choice
    meanings: dict[str, Sequence[str]] = {**GROUPS, "all": available}
    meanings |= {name.lower(): [name] for name in available}
    choices = f"Choose from {', '.join(available)}, or say all."
    chosen: set[str] = set()
    for word in filter(None, map(str.strip, words)):
        names = set(meanings.get(word.lower(), ())).intersection(available)
        if not names:
            raise CrmtError(f"{owner} has no set {word!r}. {choices}")
        chosen |= names
    if not chosen:
        raise CrmtError(f"no set is named. {choices}")
    return tuple(name for name in available if name in chosen)


def in_reading_order(names: Iterable[str], reads: Mapping[str, Sequence[str]]) -> list[str]:
    """The sets, each after those that it reads. A set that `reads` has no key for is left out."""
    order = []
    for name in filter(reads.__contains__, names):
        order += [
            *in_reading_order(reads[name], {k: v for k, v in reads.items() if k != name}),
            name,
        ]
    return list(dict.fromkeys(order))


def value_for(set_name: str, values: Mapping[str, _Value], default: _Value) -> _Value:
    """The set's own value, whatever the letter case of its key. The last such key counts."""
    return {name.lower(): value for name, value in values.items()}.get(set_name.lower(), default)


def rules_of(set_name: str) -> SetRules:
    """A user's own set that is named as CRAFT's extensions are has mirrored ids, as they do."""
    return value_for(set_name, KNOWN_SETS, SetRules(mirrors=set_name.upper().endswith("_EXT")))


def new_set_name(name: str, *, flag: str = "--sets") -> str:
    """Check a name that the user made up. One of CRAFT's gets its usual letter case."""
    name = name.strip()
    if not _SET_NAME.fullmatch(name) or name.lower() in ("core", "extensions", "all"):
        raise CrmtError(
            f"{name!r} cannot name a new set. Give {flag} one name of your own, made of letters, "
            "digits, _ and -, such as DOID."
        )
    return next((known for known in CORE + EXTENSIONS if known.lower() == name.lower()), name)

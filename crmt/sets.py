"""Annotation sets: the rules of those that crmt knows, and the `--sets` shorthand."""

import re
from collections.abc import Iterable, Mapping, Sequence
from importlib.resources import files
from typing import TypeVar

import yaml

from crmt.errors import CrmtError
from crmt.settings import Settings


class SetRules(Settings):
    """What is particular to a set. One of a user's own has these defaults."""

    group: str = ""
    """The word that stands for it and its like in `--sets`."""
    extends: str = ""
    """The set whose rules it starts from, and to which it adds CRAFT's extension classes."""
    prefixes: tuple[str, ...] = ()
    namespace: str = ""
    excluded_subtrees: tuple[str, ...] = ()
    """These three choose its concepts, as `ontology.selection` explains."""
    mirrors: bool = False
    """Whether an id such as `SO_EXT:0000704` stands for `SO:0000704`."""
    mirrors_all: bool = False
    """Whether every class has such an id, where CRAFT's list of those that do is absent."""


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
    return value_for(set_name, KNOWN_SETS, SetRules())


def new_set_name(name: str, *, flag: str = "--sets") -> str:
    """Check a name that the user made up. A known one gets its usual letter case."""
    name = name.strip()
    if not _SET_NAME.fullmatch(name) or name.lower() in ("core", "extensions", "all"):
        raise CrmtError(
            f"{name!r} cannot name a new set. Give {flag} one name of your own, made of letters, "
            "digits, _ and -, such as DOID."
        )
    return next((known for known in KNOWN_SETS if known.lower() == name.lower()), name)

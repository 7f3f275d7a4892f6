"""The names of annotation sets, and the `--sets` shorthand."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from crmt.errors import CrmtError

CORE = ("CHEBI", "CL", "GO_BP", "GO_CC", "GO_MF", "MOP", "NCBITaxon", "PR", "SO", "UBERON")
EXTENSIONS = tuple(f"{name}_EXT" for name in CORE)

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
    meanings: dict[str, Sequence[str]] = {"core": CORE, "extensions": EXTENSIONS, "all": available}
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


def value_for(set_name: str, values: Mapping[str, _Value], default: _Value) -> _Value:
    """The set's own value, whatever the letter case of its key. The last such key counts."""
    return {name.lower(): value for name, value in values.items()}.get(set_name.lower(), default)


def new_set_name(name: str, *, flag: str = "--sets") -> str:
    """Check a name that the user made up. One of CRAFT's gets its usual letter case."""
    name = name.strip()
    if not _SET_NAME.fullmatch(name) or name.lower() in ("core", "extensions", "all"):
        raise CrmtError(
            f"{name!r} cannot name a new set. Give {flag} one name of your own, made of letters, "
            "digits, _ and -, such as DOID."
        )
    return next((known for known in CORE + EXTENSIONS if known.lower() == name.lower()), name)

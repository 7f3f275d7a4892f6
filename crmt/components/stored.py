"""What a component is loaded from."""

import json
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from crmt import __version__
from crmt.components.transformer.readings import Head
from crmt.errors import CrmtError
from crmt.ontology.index import Index


@dataclass(frozen=True)
class StoredPart:
    """A set's learned files, and the other parts that its components work with."""

    folder: Path
    index: Index
    """It may be of a newer release than the part was trained on."""
    head: Head | None = None
    implied: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By record, the fields that a part of an older version has no file for."""

    def record(self, name: str) -> dict[str, Any]:
        path = self.folder / f"{name}.json"
        stored = json.loads(path.read_bytes()) if path.is_file() else {}
        record = {**self.implied.get(name, {}), **stored}
        for key, implied in self.implied.get(name, {}).items():
            if isinstance(implied, Mapping):
                record[key] = {**implied, **record[key]}
        return record

    def require(self, needed: Iterable[str], known: Container[str]) -> None:
        """Refuse a part that was trained with a feature or constant that this release lacks."""
        if unknown := [name for name in needed if name not in known]:
            raise CrmtError(
                f"{self.folder}: the model needs `{'`, `'.join(unknown)}`, which crmt "
                f"{__version__} does not know. A later release probably made it. Upgrade crmt."
            )


def positions(names: Iterable[str], among: Sequence[str]) -> tuple[int, ...]:
    """Each name's position among others, or -1."""
    return tuple(among.index(name) if name in among else -1 for name in names)


def save_record(folder: Path, name: str, record: Mapping[str, Any]) -> None:
    (folder / f"{name}.json").write_text(json.dumps(record), encoding="utf-8")

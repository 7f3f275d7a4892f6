"""What a component is loaded from."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from crmt.components.transformer.readings import Head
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
        return {**self.implied.get(name, {}), **stored}


def save_record(folder: Path, name: str, record: Mapping[str, Any]) -> None:
    (folder / f"{name}.json").write_text(json.dumps(record), encoding="utf-8")

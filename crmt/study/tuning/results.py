"""A search's folder: what it was made from, and the outcome of each trial."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from pydantic import BaseModel, ValidationError

from crmt.errors import CrmtError
from crmt.storage.folder import Folder
from crmt.storage.locks import LEASES
from crmt.study.tuning.space import Space
from crmt.study.tuning.trials import Outcome, Trial

FORMAT = 1
_RECORD = "search.json"
_ADVICE = "Give another folder with -o."


class _Record(BaseModel):
    format: int = FORMAT
    space: Space
    documents: str
    """A fingerprint of their ids and texts."""
    sets: dict[str, str]
    """For each, a fingerprint of its annotations and its ontology."""


@dataclass(frozen=True)
class Results:
    folder: Folder

    @classmethod
    def open(cls, folder: Folder, space: Space, documents: str, sets: Mapping[str, str]) -> Self:
        """Begin in an empty folder, or go on in that of the same search."""
        record = _Record(space=space, documents=documents, sets=dict(sets))
        if folder.find(_RECORD):
            earlier = _read_record(folder)
            _require_same(folder, earlier, record)
            record.sets = earlier.sets | record.sets
        elif any(not file.name.startswith((LEASES, ".")) for file in folder.files()):
            raise CrmtError(f"{folder}: this holds other files than a search's. {_ADVICE}")
        folder.write(_RECORD, record.model_dump_json(indent=1).encode())
        return cls(folder)

    def outcome(self, trial: Trial) -> Outcome | None:
        """The trial's stored result; None if it failed, so that it is tried again."""
        try:
            outcome = Outcome.model_validate_json(self.folder.read(_name(trial.set, trial.name)))
        except (FileNotFoundError, ValidationError):
            return None
        return outcome if outcome.values == trial.values and outcome.scores else None

    def add(self, outcome: Outcome) -> None:
        content = outcome.model_dump_json(indent=1).encode()
        self.folder.write(_name(outcome.set, outcome.trial), content)


def _name(set_name: str, trial: str) -> str:
    return f"{set_name}/trials/{trial}.json"


def _read_record(folder: Folder) -> _Record:
    try:
        fields = json.loads(folder.read(_RECORD))
        if fields["format"] > FORMAT:
            raise CrmtError(
                f"{folder}: this search has format {fields['format']}, from a newer crmt than this "
                "one. Upgrade crmt, or give another folder with -o."
            )
        return _Record.model_validate(fields)
    except (ValueError, KeyError, TypeError) as error:
        raise CrmtError(f"{folder.locate(_RECORD)}: this file is damaged. {_ADVICE}") from error


def _require_same(folder: Folder, earlier: _Record, now: _Record) -> None:
    # The other keys do not bear on any trial's scores.
    keys = ("recipe", "vary", "samples", "validation", "estimate", "metric", "early_stopping")
    changed = [key for key in keys if getattr(earlier.space, key) != getattr(now.space, key)]
    if not changed and list(earlier.space.vary) != list(now.space.vary):
        # It decides the trials' numbers and draws, so finished ones would be overwritten.
        changed = ["the order of vary"]
    if changed:
        raise CrmtError(
            f"{folder}: this search was made with another space, which differs in "
            f"{' and '.join(changed)}. {_ADVICE}"
        )
    changed = [name for name in now.sets if earlier.sets.get(name) not in (None, now.sets[name])]
    if earlier.documents != now.documents or changed:
        same_texts = earlier.documents == now.documents
        what = f"annotations or ontology of {changed[0]}" if same_texts else "documents"
        raise CrmtError(
            f"{folder}: this search was made with another corpus, which differs in the {what}. "
            f"{_ADVICE}"
        )

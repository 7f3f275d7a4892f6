"""What one recipe scored and cost on one set, as a small file that stands alone."""

import json
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from crmt.errors import CrmtError
from crmt.storage.atomic import atomic_file

FORMAT_VERSION = 1
CHARACTERS_AN_ABSTRACT = 1500
_FOLDER = "results"


class Scores(BaseModel):
    """Strict, but for the official two. None where there was nothing to score."""

    f1: float
    ser: float
    official_f1: float
    official_ser: float
    span_f1: float
    discontinuous_f1: float | None
    unseen_precision: float | None
    unseen_recall: float | None


class TrainingCost(BaseModel):
    seconds: float
    cpu_seconds: float
    peak_memory: int
    """In bytes."""


class Speed(BaseModel):
    abstracts_per_second: float = Field(gt=0)
    abstracts_per_cpu_second: float = Field(gt=0)
    """Other work on the machine changes this far less."""
    sets: int = Field(ge=1)
    """How many were annotated in that one pass."""
    basis: Literal["characters", "abstracts"]
    """The scored text, counted in abstracts of 1,500 characters, or real abstracts."""


class Result(BaseModel):
    format: Literal["crmt-result"] = "crmt-result"
    format_version: int = FORMAT_VERSION
    recipe: str
    set: str
    settings: dict[str, Any]
    """The whole recipe."""
    encoder: str | None
    device: str
    scores: Scores
    training: TrainingCost | None
    """None if the model was there already."""
    speed: Speed

    def write(self, folder: Path) -> None:
        with atomic_file(result_path(folder, self.recipe, self.set)) as scratch:
            scratch.write_text(self.model_dump_json(indent=1) + "\n", encoding="utf-8")


def result_path(folder: Path, recipe: str, set_name: str) -> Path:
    return folder / _FOLDER / f"{recipe}.{set_name}.json"


def read_results(folder: Path) -> dict[tuple[str, str], Result]:
    """Every result under a folder, by recipe and set."""
    results = {}
    for path in sorted((folder / _FOLDER).glob("[!.]*.json")):
        result = _read_result(path)
        if path != (own := result_path(folder, result.recipe, result.set)):
            raise CrmtError(f"{path}: this result must be named {own.name}. Rename or remove it.")
        results[result.recipe, result.set] = result
    return results


def _read_result(path: Path) -> Result:
    try:
        content = json.loads(path.read_bytes())
        version = content.get("format_version") if isinstance(content, dict) else None
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise CrmtError(
                f"{path}: the result has format version {version}, and this crmt reads up to "
                f"{FORMAT_VERSION}. Upgrade crmt."
            )
        return Result.model_validate(content)
    except (ValueError, ValidationError) as error:
        raise CrmtError(
            f"{path}: this is not a whole result. Copy it again, or remove it to repeat the work."
        ) from error

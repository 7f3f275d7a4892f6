"""A model's manifest: what each set was made from, and which files hold it."""

import json
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, StringConstraints, ValidationError, field_serializer

from crmt import __version__
from crmt.errors import CrmtError
from crmt.model.legacy import upgrade_manifest
from crmt.recipes.recipe import Recipe
from crmt.settings import describe_faults
from crmt.storage.atomic import atomic_file

MANIFEST = "manifest.json"
FORMAT = "crmt-model"
FORMAT_VERSION = 2
"""Of the manifest. Each part has its own."""

FileName = Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*$")]


class Part(BaseModel):
    """A folder of the model. Its name follows from its content, and it never changes."""

    folder: FileName
    files: dict[FileName, str]
    """The SHA-256 of each file."""
    part_version: int

    NEWEST: ClassVar[int] = 1
    """The version that this release writes."""


class OntologyPart(Part):
    version: str
    checksum: str
    concepts: int
    trained_concepts_only: bool = False
    inline: dict[str, Any] = {}
    """Records that a part of an older version has no files for."""

    NEWEST: ClassVar[int] = 2


class LearnedPart(Part):
    recipe: Recipe
    documents: tuple[str, ...]
    libraries: dict[str, str]
    reads: tuple[str, ...] = ()
    """The sets whose mentions it takes as features, where the model has them."""
    added: tuple[str, ...] = ()
    """Digests of the documents that `train --add` gave it."""

    NEWEST: ClassVar[int] = 2

    @field_serializer("recipe")
    def _as_stored(self, recipe: Recipe) -> dict[str, Any]:
        """A setting that a later release adds must not be written into an older part's recipe."""
        return recipe.model_dump(mode="json", exclude_unset=True)


class SetEntry(BaseModel):
    learned: LearnedPart
    ontology: OntologyPart
    encoder: Part | None = None
    """Other sets may share it."""
    replaced: OntologyPart | None = None
    """The ontology that it had before the last change, for `ontology restore`."""
    fingerprint: str = ""
    """Of all that the set was trained from; empty once its ontology has been replaced."""

    @property
    def parts(self) -> list[Part]:
        return [part for part in (self.learned, self.ontology, self.encoder) if part]


class Manifest(BaseModel):
    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    sets: dict[str, SetEntry] = {}


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        fault = f"this is no model, as it has no {MANIFEST}" if folder.exists() else "no such model"
        raise CrmtError(f"{folder}: {fault}. `crmt build` or `crmt train` makes one.")
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise damaged(path, "it is not JSON") from error
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise CrmtError(f"{path}: this is not the manifest of a crmt model.")
    version = content.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise CrmtError(
            f"{folder}: the model has format version {version}, and this crmt reads up to "
            f"{FORMAT_VERSION}. Upgrade crmt."
        )
    try:
        manifest = Manifest.model_validate(upgrade_manifest(content))
    except ValidationError as error:
        if unknown := _unknown_in_recipes(error):
            raise CrmtError(
                f"{folder}: the model's recipe has {unknown}, which crmt {__version__} does not "
                "know. A later release probably made it. Upgrade crmt."
            ) from error
        raise damaged(path, describe_faults(error)) from error
    if not manifest.sets:
        raise damaged(path, "it lists no set")
    for part in (part for entry in manifest.sets.values() for part in entry.parts):
        if part.part_version > part.NEWEST:
            raise CrmtError(
                f"{folder}: the model's part {part.folder} has version {part.part_version}, and "
                f"this crmt reads up to {part.NEWEST}. Upgrade crmt."
            )
    return manifest


def _unknown_in_recipes(error: ValidationError) -> str:
    """A release may add components, settings and choices without a new format version."""
    unknown = []
    for fault in error.errors():
        if fault["loc"][2:4] != ("learned", "recipe"):
            continue
        last = fault["loc"][-1]
        if fault["type"] == "union_tag_invalid":
            unknown.append(f"the {last} `{fault['ctx']['tag']}`")
        elif fault["type"] == "extra_forbidden":
            unknown.append(f"the setting `{last}`")
        elif fault["type"] == "literal_error":
            unknown.append(f"`{last}: {fault['input']}`")
    return " and ".join(dict.fromkeys(unknown))


def write_manifest(folder: Path, manifest: Manifest) -> None:
    with atomic_file(folder / MANIFEST) as scratch:
        scratch.write_text(manifest.model_dump_json(indent=1) + "\n", encoding="utf-8")


def damaged(path: Path, fault: str) -> CrmtError:
    return CrmtError(f"{path}: the model is damaged ({fault}). Copy it again, or train a new one.")

"""A set's two parts, packed for the model folder with their manifest records."""

import json
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from crmt.components.stored import save_record
from crmt.model.folder import Packed, pack
from crmt.model.manifest import LearnedPart, OntologyPart
from crmt.ontology.index import Index
from crmt.ontology.selection import Selection
from crmt.ontology.vocabulary import Release
from crmt.pipeline.loading import Locator
from crmt.pipeline.recogniser import Recogniser
from crmt.recipes.recipe import Recipe

_LIBRARIES = ("crmt", "lightgbm", "numpy", "python-crfsuite")
_NEURAL_LIBRARIES = ("OpenNMT-py", "torch", "transformers")


def pack_ontology(
    name: str, index: Index, release: Release, selection: Selection
) -> tuple[OntologyPart, Packed]:
    def save(folder: Path) -> None:
        index.save(folder)
        save_record(folder, "selection", selection.to_dict())

    packed = pack(f"{name}-ontology", save)
    sizes = {"concepts": len(index.traits), "trained_concepts_only": index.is_partial}
    return packed.record(OntologyPart, **sizes, **release._asdict()), packed


def stored_selection(locate: Locator, part: OntologyPart) -> Selection:
    record = part.inline.get("selection")
    return Selection.from_dict(record or json.loads((locate(part) / "selection.json").read_bytes()))


def pack_learned(
    name: str, recogniser: Recogniser, recipe: Recipe, ids: Sequence[str]
) -> tuple[LearnedPart, Packed]:
    packed = pack(f"{name}-learned", recogniser.save)
    used = _LIBRARIES + _NEURAL_LIBRARIES if recipe.is_neural else _LIBRARIES
    libraries = {library: version(library) for library in used}
    # Every default is spelled out, since a later release may change it.
    whole = Recipe.model_validate(recipe.model_dump())
    return packed.record(LearnedPart, recipe=whole, documents=ids, libraries=libraries), packed

"""A set's two parts, packed for the model folder with their manifest records."""

from collections.abc import Sequence
from importlib.metadata import version

from crmt.model.folder import Packed, pack
from crmt.model.manifest import LearnedPart, OntologyPart
from crmt.ontology.index import Index
from crmt.ontology.selection import Selection
from crmt.ontology.terms import Ontology
from crmt.pipeline.recogniser import Recogniser
from crmt.recipes.recipe import Recipe

_LIBRARIES = ("crmt", "lightgbm", "numpy", "python-crfsuite")
_NEURAL_LIBRARIES = ("OpenNMT-py", "torch", "transformers")


def pack_ontology(
    name: str, index: Index, ontology: Ontology, selection: Selection
) -> tuple[OntologyPart, Packed]:
    packed = pack(f"{name}-ontology", index.save)
    part = OntologyPart(
        **packed.fields(),
        version=ontology.version,
        checksum=ontology.checksum,
        selection=selection.to_dict(),
        concepts=len(index.traits),
    )
    return part, packed


def pack_learned(
    name: str, recogniser: Recogniser, recipe: Recipe, ids: Sequence[str]
) -> tuple[LearnedPart, Packed]:
    packed = pack(f"{name}-learned", recogniser.save)
    used = _LIBRARIES + _NEURAL_LIBRARIES if recipe.is_neural else _LIBRARIES
    libraries = {library: version(library) for library in used}
    part = LearnedPart(**packed.fields(), recipe=recipe, documents=tuple(ids), libraries=libraries)
    return part, packed

"""The component table: all that the rest of crmt knows about each name in a recipe."""

import pkgutil
from functools import reduce
from operator import or_
from typing import Any, Literal, NamedTuple

from crmt.components.neural.extra import require_neural

Role = Literal["detector", "linker", "tagger"]


class Component(NamedTuple):
    role: Role
    path: str
    """Its class, imported only when a recipe uses it. `<class>Settings` is in the same module."""
    is_neural: bool = False
    """If so, its module imports torch, and its settings are in `settings.py` beside it."""
    reads_encoder: bool = False
    is_ensemble: bool = False
    is_cross_fitted: bool = False
    """Whether it learns from an encoder's output on documents that the encoder did not see."""
    is_thread_safe: bool = False
    """Whether several threads may annotate with it at once."""
    files: tuple[str, ...] = ()
    """The settings that name a file."""
    tuned: Literal["alone", "with its linker", None] = None
    """How a search tries it. To be tried alone, it implements `TunableDetector`."""


_OWN, _BOGUSLAV, _FURRER = "crmt.components", "crmt.baselines.boguslav", "crmt.baselines.furrer"
COMPONENTS = {
    "fast-crf": Component(
        "detector", f"{_OWN}.crf.detector:FastCrf", is_thread_safe=True, tuned="with its linker"
    ),
    "lookup": Component("detector", f"{_OWN}.lookup:Lookup", is_thread_safe=True),
    "crf": Component("detector", f"{_BOGUSLAV}.crf.detector:Crf", tuned="alone"),
    "bilstm": Component(
        "detector",
        f"{_BOGUSLAV}.bilstm.detector:BiLstm",
        is_neural=True,
        files=("elmo.options", "elmo.weights"),
        tuned="alone",
    ),
    "transformer": Component(
        "detector", f"{_OWN}.transformer.detector:Transformer", reads_encoder=True
    ),
    "ranker": Component(
        "linker", f"{_OWN}.ranker.linker:Ranker", is_thread_safe=True, is_cross_fitted=True
    ),
    "lexical": Component("linker", f"{_OWN}.ranker.lexical:Lexical"),
    "concept-mapper": Component("linker", f"{_BOGUSLAV}.concept_mapper:ConceptMapper"),
    "translation": Component(
        "linker", f"{_BOGUSLAV}.translation.linker:Translation", is_neural=True
    ),
    "dictionary": Component("tagger", f"{_FURRER}.dictionary:Dictionary"),
    "joint-bilstm": Component(
        "tagger",
        f"{_FURRER}.bilstm.tagger:JointBiLstm",
        is_neural=True,
        is_ensemble=True,
        files=("word_vectors", "frequent_concepts"),
    ),
    "bert": Component("tagger", f"{_FURRER}.bert:Bert", reads_encoder=True),
    "stacked": Component(
        "tagger", f"{_OWN}.transformer.stacked:Stacked", reads_encoder=True, is_cross_fitted=True
    ),
}


def component_class(name: str) -> Any:
    if COMPONENTS[name].is_neural:
        require_neural(f"`{name}`")
    return pkgutil.resolve_name(COMPONENTS[name].path)


def settings_class(name: str) -> Any:
    module, _, own = COMPONENTS[name].path.partition(":")
    if COMPONENTS[name].is_neural:
        module = f"{module.rpartition('.')[0]}.settings"
    return pkgutil.resolve_name(f"{module}:{own}Settings")


def settings_union(role: Role) -> Any:
    """The type of a recipe's section."""
    return reduce(or_, (settings_class(n) for n, each in COMPONENTS.items() if each.role == role))

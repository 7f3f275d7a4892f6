"""The class behind each name in a recipe. It is imported only when a recipe asks for it."""

import pkgutil
from typing import Any, NamedTuple

from crmt.components.neural.extra import require_neural


class Component(NamedTuple):
    path: str
    is_neural: bool = False
    reads_encoder: bool = False


COMPONENTS = {
    # Detectors
    "fast-crf": Component("crmt.components.crf.detector:FastCrf"),
    "lookup": Component("crmt.components.lookup:Lookup"),
    "crf": Component("crmt.baselines.boguslav.crf.detector:PaperCrf"),
    "bilstm": Component("crmt.baselines.boguslav.bilstm.detector:BiLstm", is_neural=True),
    "transformer": Component(
        "crmt.components.transformer.detector:Transformer", reads_encoder=True
    ),
    # Linkers
    "ranker": Component("crmt.components.ranker.linker:Ranker"),
    "lexical": Component("crmt.components.ranker.lexical:Lexical"),
    "concept-mapper": Component("crmt.baselines.boguslav.concept_mapper:ConceptMapper"),
    "translation": Component(
        "crmt.baselines.boguslav.translation.linker:Translation", is_neural=True
    ),
    # Taggers
    "dictionary": Component("crmt.baselines.furrer.dictionary:Dictionary"),
    "bert": Component("crmt.baselines.furrer.bert:Bert", reads_encoder=True),
    "stacked": Component("crmt.components.transformer.stacked:Stacked", reads_encoder=True),
    "joint-bilstm": Component("crmt.baselines.furrer.bilstm.tagger:JointBiLstm", is_neural=True),
}


def component_class(name: str) -> Any:
    if COMPONENTS[name].is_neural:
        require_neural(f"`{name}`")
    return pkgutil.resolve_name(COMPONENTS[name].path)

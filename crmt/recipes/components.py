"""The class behind each name in a recipe. It is imported only when a recipe asks for it."""

import pkgutil
from typing import Any, NamedTuple

from crmt.neural.extra import require_neural


class Component(NamedTuple):
    path: str
    is_neural: bool = False
    reads_encoder: bool = False


COMPONENTS = {
    # Detectors
    "fast-crf": Component("crmt.detect.fast_crf:FastCrf"),
    "lookup": Component("crmt.detect.lookup:Lookup"),
    "crf": Component("crmt.detect.paper_crf.detector:PaperCrf"),
    "bilstm": Component("crmt.detect.bilstm.detector:BiLstm", is_neural=True),
    "transformer": Component("crmt.detect.transformer:Transformer", reads_encoder=True),
    # Linkers
    "ranker": Component("crmt.link.ranker:Ranker"),
    "lexical": Component("crmt.link.lexical:Lexical"),
    "concept-mapper": Component("crmt.link.concept_mapper:ConceptMapper"),
    "translation": Component("crmt.link.translation.linker:Translation", is_neural=True),
    # Taggers
    "dictionary": Component("crmt.joint.dictionary:Dictionary"),
    "bert": Component("crmt.joint.bert:Bert", reads_encoder=True),
    "stacked": Component("crmt.joint.stacked:Stacked", reads_encoder=True),
    "joint-bilstm": Component("crmt.joint.bilstm.tagger:JointBiLstm", is_neural=True),
}


def component_class(name: str) -> Any:
    if COMPONENTS[name].is_neural:
        require_neural(f"`{name}`")
    return pkgutil.resolve_name(COMPONENTS[name].path)

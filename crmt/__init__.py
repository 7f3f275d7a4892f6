"""Find mentions of ontology concepts in biomedical text and link them to their ids."""

import importlib
from typing import TYPE_CHECKING, Any

from crmt.document import Document, Mention
from crmt.errors import CrmtError

if TYPE_CHECKING:
    from crmt.bulk.view import CurrentView
    from crmt.pipeline.annotator import Annotator, load

__all__ = ["Annotator", "CrmtError", "CurrentView", "Document", "Mention", "load"]
__version__ = "0.1.0"

# Imported on first use, so that `crmt --help` does not wait for Numba and Arrow.
_HOMES = {
    "CurrentView": "crmt.bulk.view",
    "Annotator": "crmt.pipeline.annotator",
    "load": "crmt.pipeline.annotator",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'crmt' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)

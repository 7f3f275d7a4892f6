"""Find mentions of ontology concepts in biomedical text and link them to their ids."""

from crmt.document import Document, Mention
from crmt.errors import CrmtError

__all__ = ["CrmtError", "Document", "Mention"]
__version__ = "0.1.0"

"""The packaged models' sources: the starter from a whole model, and PubMed's word frequencies."""

from functools import partial
from pathlib import Path

from crmt.components.frequencies import count_words, save_frequencies
from crmt.document import Document
from crmt.formats.reading import read_documents
from crmt.model.folder import checked_part, repack, updating
from crmt.model.manifest import SetEntry, read_manifest
from crmt.ontology.changes import only_concepts
from crmt.ontology.memory import load_memory, remembered_concepts
from crmt.ontology.vocabulary import Release
from crmt.pipeline.loading import load_index
from crmt.training.parts import pack_ontology, stored_selection

_SHORTEST_ABSTRACT = 500


def make_starter(model: Path, starter: Path) -> None:
    """Copy a model's learned parts, with only the concepts that they met in training."""
    locate = partial(checked_part, model)
    with updating(starter) as update:
        for name, entry in read_manifest(model).sets.items():
            whole, old = load_index(locate, entry.ontology), entry.ontology
            met = remembered_concepts(load_memory(locate(entry.learned), whole), whole)
            release, selection = Release(old.version, old.checksum), stored_selection(locate, old)
            part, indexed = pack_ontology(name, only_concepts(whole, met), release, selection)
            own = SetEntry(learned=entry.learned, ontology=part)
            update.put(name, own, indexed, repack(model, entry.learned))


def even_records(pubmed: Path) -> list[Document]:
    """The odd PMIDs are kept for audits."""
    return [each for each in read_documents(pubmed) if each.id[-1] in "02468"]


def make_frequencies(pubmed: Path, folder: Path) -> None:
    texts = [each.text for each in even_records(pubmed) if len(each.text) > _SHORTEST_ABSTRACT]
    save_frequencies(folder, count_words(texts))

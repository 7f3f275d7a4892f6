"""Read an ontology file, whatever its format and compression."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from crmt.errors import CrmtError
from crmt.formats._io.archives import is_hidden, tar_members, zip_members
from crmt.formats._io.source import Source, open_source
from crmt.formats.detection import container_format
from crmt.ontology.readers import ctd, gene_info, hgnc, taxdump
from crmt.ontology.readers.columns import has_columns
from crmt.ontology.readers.obo import parse_obo
from crmt.ontology.readers.obograph import parse_obograph
from crmt.ontology.readers.owl import read_owl
from crmt.ontology.readers.table import read_table
from crmt.ontology.terms import Ontology, collector_paused
from crmt.storage.checksums import sha256_of

MAX_BYTES = 2 << 30
_TEXT_BYTES_A_NAME, _WORKBOOK_BYTES_A_NAME = 100, 15
_NAME_MARKS = (b"\nname:", b"\nsynonym:", b"</rdfs:label>", b"Synonym>\n")
_ARCHIVES = {"tar": tar_members, "zip": zip_members}
_DATABASES = {
    ctd.DISEASES: ctd.read_ctd,
    ctd.CHEMICALS: ctd.read_ctd,
    gene_info.NEEDED: gene_info.read_gene_info,
    hgnc.NEEDED: hgnc.read_hgnc,
}
_OBO_LINE = re.compile(r"(^|[\r\n])[ \t]*(\[Term\]|format-version:)")
_RDF_XML = re.compile(r"\s*(?=<).*?<(\w+:)?RDF\s", re.DOTALL)
_OWL_START = re.compile(r"\s*(<\?xml|<rdf|<Ontology|@prefix|Prefix[(:])")


def read_ontology(
    path: Path, encoding: str | None = None, columns: Mapping[str, str] | None = None
) -> Ontology:
    """Every class in a vocabulary's file, plain, compressed or zipped.

    `columns` gives a table's headers by their role; see `readers.table.ROLES`.
    """
    if not path.is_file():
        raise CrmtError(
            f"{path}: there is no such file. Name an ontology file; `crmt fetch` downloads "
            "those of the OBO Foundry."
        )
    with collector_paused(), _open(path, encoding) as source:
        ontology = _parse(source, columns or {})
    if not ontology.terms:
        raise CrmtError(f"{path}: there are no classes in it. Check that it is the right file.")
    return replace(ontology, checksum=sha256_of(path))


def estimate_names(path: Path) -> int:
    """About how many labels and synonyms a file holds, found far faster than by reading it."""
    # A fault is reported when the file is read.
    with suppress(CrmtError), _open(path, None) as source:
        if container_format(source) == "table":
            return path.stat().st_size // _WORKBOOK_BYTES_A_NAME
        names = size = 0
        for chunk in source.chunks():
            names += sum(map(chunk.count, _NAME_MARKS))
            size += len(chunk)
        return names or size // _TEXT_BYTES_A_NAME
    return 0


def _parse(source: Source, columns: Mapping[str, str]) -> Ontology:
    """The format is told from `source.preview`, the first 64 KiB as text."""
    if container := _ARCHIVES.get(container_format(source) or ""):
        return taxdump.read_taxdump(container(source), source.name)
    for needed, read in _DATABASES.items():
        if has_columns(source.preview, needed):
            return read(source)
    if source.preview.lstrip().startswith("{"):
        return parse_obograph("".join(_blocks(source, ends=",")), source.name)
    if _RDF_XML.match(source.preview):
        return read_owl(source)
    if _OBO_LINE.search(source.preview):
        return parse_obo(_blocks(source))
    if _OWL_START.match(source.preview):
        raise CrmtError(
            f"{source.name}: of OWL's forms, only RDF/XML can be read. Use the ontology's .obo, "
            ".json or .owl release, or make one with `robot convert`."
        )
    return read_table(source, columns)


def _blocks(source: Source, ends: str = "\n\r") -> Iterator[str]:
    """The text in blocks of whole lines, with a line feed for any kind of line end."""
    size = 0
    # A stray byte in a comment must not reject the file.
    for block in source.blocks(ends, errors="replace"):
        if (size := size + len(block)) > MAX_BYTES:
            raise CrmtError(
                f"{source.name}: it holds more than the limit of {MAX_BYTES / 2**30:g} GiB. "
                "Use the OBO form of the ontology, or a part of it."
            )
        yield block.replace("\r\n", "\n").replace("\r", "\n") if "\r" in block else block


@contextmanager
def _open(path: Path, encoding: str | None) -> Iterator[Source]:
    """The file's content; of a zip archive, that of its OBO file or its only file."""
    with open_source(path, encoding) as source:
        if container_format(source) != "zip":
            yield source
            return
        names = [each.file_name for each in zip_members(source) if not is_hidden(each.file_name)]
        if any(name.endswith("nodes.dmp") for name in names):
            yield source
            return
        names = [name for name in names if name.lower().endswith(".obo")] or names
        if len(names) != 1:
            raise CrmtError(
                f"{path}: it holds {len(names)} files. Unpack it and name the ontology."
            )
        for member in zip_members(source):
            if member.file_name == names[0]:
                yield member
                return

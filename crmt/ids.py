"""The spellings of a concept id: IRI or CURIE, mirrored or base."""

import re

OBO_IRI = "http://purl.obolibrary.org/obo/"

_OBO_CLASS = re.compile(r"https?://purl\.obolibrary\.org/obo/([^/#]+)")
# Prefixes may hold underscores (CL_GO_EXT:cell), and so may local ids (NCBITaxon:species_group).
_PREFIXED = re.compile(r"(\w+?_EXT|\w+?(?=_\d+$)|[^\W_]+)_(.+)")
_OBO_FRAGMENT = re.compile(r"https?://purl\.obolibrary\.org/obo/([^/#]+)#_?(.+)")
_RESOLVER = re.compile(r"https?://(?:identifiers\.org|bioregistry\.io)/([^/:]+:.+)")
BASES = {
    "DrugBank": "https://go.drugbank.com/drugs/",
    "EFO": "http://www.ebi.ac.uk/efo/EFO_",
    "ENSEMBL": "https://www.ensembl.org/id/",
    "HGNC": "https://www.genenames.org/data/gene-symbol-report/#!/hgnc_id/HGNC:",
    "MESH": "http://id.nlm.nih.gov/mesh/",
    "MGI": "https://www.informatics.jax.org/accession/MGI:",
    "NCBIGene": "https://www.ncbi.nlm.nih.gov/gene/",
    "OMIM": "https://omim.org/entry/",
    "OMIMPS": "https://omim.org/phenotypicSeries/PS",
    "Orphanet": "http://www.orpha.net/ORDO/Orphanet_",
    "UniProtKB": "https://www.uniprot.org/uniprotkb/",
}
"""What stands before the local id in a concept's address, for prefixes that have no OBO PURL."""
_BASES_IN_ANY_CASE = {name.lower(): base for name, base in BASES.items()}
_MIRRORED = re.compile(r"[A-Z]+_EXT:\d+|PR_EXT:[OPQ]\d[A-Z0-9]{3}\d(?:-\d+)?")


def to_curie(identifier: str) -> str:
    """`CL:0000540` for that class's IRI. Anything that is not a known kind of IRI stays."""
    if "://" not in identifier:
        return identifier
    iri = identifier.strip("<>")
    if (match := _OBO_CLASS.fullmatch(iri)) and (parts := _PREFIXED.fullmatch(match[1])):
        return f"{parts[1]}:{parts[2]}"
    if match := _OBO_FRAGMENT.fullmatch(iri):
        return f"{match[1]}:{match[2]}"
    if match := _RESOLVER.fullmatch(iri):
        return match[1]
    for name, base in BASES.items():
        if iri.startswith(base):
            return f"{name}:{iri.removeprefix(base)}"
    return iri


def to_iri(identifier: str) -> str:
    """The address of a concept's page: an OBO PURL, unless its prefix is in `BASES`."""
    name, colon, local = identifier.partition(":")
    if not colon or local.startswith("//"):
        return identifier
    return iri_base(name) + local


def iri_base(prefix: str) -> str:
    return _BASES_IN_ANY_CASE.get(prefix.lower(), f"{OBO_IRI}{prefix}_")


def prefix(identifier: str) -> str:
    """`CL` for `CL:0000540`. An IRI's prefix runs to its last separator; a bare id has none."""
    if "://" in identifier:
        return re.sub(r"[^/#]*$", "", identifier)
    return identifier.partition(":")[0] if ":" in identifier else ""


def ontology_prefix(name: str) -> str:
    """`cl` for an ontology that calls itself `cl/cl-basic` or `<OBO_IRI>cl.owl`."""
    name = name.removeprefix(OBO_IRI)
    if "://" in name:
        name = name.rstrip("/#").rpartition("/")[2]
    return re.split(r"[/.-]", name)[0]


def base_id(identifier: str) -> str:
    """`SO:0000704` for its mirror `SO_EXT:0000704`. Ids with words in them mirror nothing."""
    return identifier.replace("_EXT:", ":", 1) if _MIRRORED.fullmatch(identifier) else identifier


def mirrored_id(identifier: str) -> str:
    """`SO_EXT:0000704` for `SO:0000704`."""
    return identifier.replace(":", "_EXT:", 1)

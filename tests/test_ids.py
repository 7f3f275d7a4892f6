import pytest

from crmt.ids import base_id, to_curie, to_iri
from crmt.sets import rules_of

OBO = "http://purl.obolibrary.org/obo/"


@pytest.mark.parametrize(
    ("curie", "iri"),
    [
        ("CL:0000540", f"{OBO}CL_0000540"),
        ("PR:P04637-2", f"{OBO}PR_P04637-2"),
        ("NCBITaxon:species_group", f"{OBO}NCBITaxon_species_group"),
        ("CL_GO_EXT:cell", f"{OBO}CL_GO_EXT_cell"),
        ("SO_EXT:0000704", f"{OBO}SO_EXT_0000704"),
        ("APOLLO_SV:00000001", f"{OBO}APOLLO_SV_00000001"),
        ("EFO:0000001", "http://www.ebi.ac.uk/efo/EFO_0000001"),
        ("NCBIGene:7157", "https://www.ncbi.nlm.nih.gov/gene/7157"),
        ("HGNC:5", "https://www.genenames.org/data/gene-symbol-report/#!/hgnc_id/HGNC:5"),
        ("OMIM:113705", "https://omim.org/entry/113705"),
        ("MESH:D003920", "http://id.nlm.nih.gov/mesh/D003920"),
        ("NCBITaxon:9606", f"{OBO}NCBITaxon_9606"),
        ("HP:0001250", f"{OBO}HP_0001250"),
        ("https://example.org/terms#pain", "https://example.org/terms#pain"),
        ("D003920", "D003920"),
    ],
)
def test_iris_and_curies_convert_both_ways(curie, iri):
    assert (to_curie(iri), to_curie(curie), to_iri(curie)) == (curie, curie, iri)


@pytest.mark.parametrize(
    "iri", [f"<{OBO}CL_1>", "https://purl.obolibrary.org/obo/CL_1", "https://identifiers.org/CL:1"]
)
def test_other_spellings_of_an_iri(iri):
    assert to_curie(iri) == "CL:1"


def test_only_mirrors_lose_their_ext():
    assert base_id("CHEBI_EXT:50913") == "CHEBI:50913"
    assert base_id("PR_EXT:Q9Z0J4") == "PR:Q9Z0J4"
    for concept in ("SO_EXT:sequence", "GO_PR_EXT:0001", "PR_EXT:E2F", "PR_EXT:PKC", "SO:1"):
        assert base_id(concept) == concept
    assert [rules_of(name).mirrors for name in ("SO_EXT", "SO", "GO_MF_EXT")] == [
        True,
        False,
        False,
    ]

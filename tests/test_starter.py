"""What the packaged model finds, and what it leaves alone."""

import pytest

import crmt
from crmt.sets import CORE, GROUPS


@pytest.fixture(scope="module")
def starter():
    return crmt.load()


def found(annotator, text, sets=None):
    mentions = annotator.annotate(text).mentions
    return {(m.text, m.concept) for m in mentions if sets is None or m.set in sets}


def test_it_has_the_core_and_the_general_sets(starter):
    assert set(starter.sets) == {*CORE, *GROUPS["general"]}


def test_a_disease_a_drug_and_a_gene(starter):
    text = "Tamoxifen lowers the risk of breast cancer in women with a BRCA1 mutation."
    assert found(starter, text) >= {
        ("Tamoxifen", "MESH:D013629"),
        ("breast cancer", "MESH:D001943"),
        ("BRCA1", "NCBIGene:672"),
    }


@pytest.mark.parametrize(
    ("symbol", "expected"),
    # It has the human BRCA1 alone, which must not stand in for the mouse's.
    [("Il6", {("Il6", "NCBIGene:16193")}), ("Brca1", set())],
)
def test_a_gene_is_of_the_species_meant(starter, symbol, expected):
    text = f"{symbol} knockout mice die as embryos, and {symbol} mRNA is absent in these mice."
    assert found(starter, text, ["GENE"]) == expected


def test_no_neighbour_stands_in_for_a_name_that_it_lacks(starter):
    text = "Bacillus subtilis grew, and B. subtilis formed spores."
    assert {concept for _, concept in found(starter, text, ["NCBITaxon"])} <= {"NCBITaxon:1423"}


def test_an_everyday_sense_is_told_from_the_ontologys(starter):
    survey = (
        "We interviewed caregivers and staff of community clinics about barriers to care. Most "
        "participants expressed concern about funding, and asked for training and new policies."
    )
    biology = "Pax6 mRNA is expressed in the retina of mutant embryos."
    assert found(starter, survey, ["GO_BP"]) == set()
    assert ("expressed", "GO:0010467") in found(starter, biology)


def test_a_sets_mentions_do_not_depend_on_the_others_asked_for(starter):
    text = "CCl4 raised TNF-α, IL-6 and insulin in the liver of rats, but not in human cells."
    for name in ("PR", "GENE"):
        assert found(crmt.load(sets=name), text) == found(starter, text, [name]) != set()

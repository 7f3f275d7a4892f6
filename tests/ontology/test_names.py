import pytest

from crmt.ontology.names import are_capitalised, names_of, plurals_of
from crmt.ontology.terms import Synonym, Term


def names(name, *synonyms):
    return [text for text, _ in names_of(Term("X:1", name, synonyms), capitalised=False)]


def test_data_and_withdrawn_synonyms_are_no_names():
    kinds = {"CCO": "SMILES", "C2H6O": "FORMULA", "spirit": "obsolete_synonym", "alcohol": "INN"}
    synonyms = [Synonym(text, "RELATED", kind) for text, kind in kinds.items()]
    assert names("ethanol", *synonyms, Synonym("InChI=1S/C2H6O")) == ["ethanol", "alcohol"]


@pytest.mark.parametrize(
    ("singular", "plural"),
    [("ovum", "ova"), ("epididymis", "epididymides"), ("spinal ganglion", "spinal ganglia")],
)
def test_latin_and_greek_plurals_are_names(singular, plural):
    assert list(plurals_of(["x", singular])) == [(1, plural)]


def test_a_plural_does_not_take_another_things_name():
    assert list(plurals_of(["zirconium", "basis", "Bases"])) == []


def test_a_name_with_a_look_alike_letter_matches_mended_text():
    assert names("IFN-\u0263") == ["IFN-\u0263", "IFN-γ"]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["Renal cyst", "Cyst", "Abnormal renal size"], True),
        (["Kidney Diseases", "Breast Neoplasms", "Asthma"], True),
        (["Mus", "Mus musculus", "Bacillus subtilis"], False),
        (["kidney", "BRCA1"], False),
    ],
)
def test_capitals_on_ordinary_words_are_noticed(labels, expected):
    assert are_capitalised([Term("X:1", label) for label in labels]) is expected

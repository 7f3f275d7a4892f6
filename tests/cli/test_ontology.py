import shutil

import pytest

import crmt
from tests.toy_corpus import UBERON_TERMS, obo_text

DISEASES = (
    "id,name\nDOID:1,asthma\nDOID:2,chronic kidney disease\nDOID:3,WAS\nDOID:4,kidney disease\n"
)


@pytest.fixture
def model(toy_model, tmp_path):
    return shutil.copytree(toy_model, tmp_path / "model")


def found(model, text, sets=None):
    return [(m.concept, m.text) for m in crmt.load(model, sets=sets).annotate(text).mentions]


def test_a_newer_release_needs_no_retraining(run_crmt, model, tmp_path):
    kept = [term for term in UBERON_TERMS if term[1] not in ("liver", "lung")]
    added = [("UBERON:1", "thymus", None, []), ("UBERON:2", "liver", None, [])]
    obsolete = "\n[Term]\nid: UBERON:0002107\nis_obsolete: true\nreplaced_by: UBERON:2\n"
    (tmp_path / "new.obo").write_text(obo_text(kept + added) + obsolete)
    text = "Sections of the thymus and the liver looked normal. Loss of the gene enlarged the lung."
    assert found(model, text) == [("UBERON:0002107", "liver"), ("UBERON:0002048", "lung")]
    learned = sorted(model.glob("parts/*-learned-*"))
    run_crmt("ontology", "add", tmp_path / "new.obo", "--model", model, "--set", "uberon")
    assert found(model, text) == [("UBERON:1", "thymus"), ("UBERON:2", "liver")]
    assert sorted(model.glob("parts/*-learned-*")) == learned


@pytest.mark.parametrize("folder", ["model", "new"])
def test_a_set_with_no_corpus_tells_mentions_from_chance_matches(run_crmt, model, tmp_path, folder):
    (tmp_path / "doid.csv").write_text(DISEASES)
    run_crmt(
        "ontology", "add", tmp_path / "doid.csv", "--model", tmp_path / folder, "--set", "DOID"
    )
    text = "Asthma was common in patients with chronic kidney disease."
    assert found(tmp_path / folder, text, "DOID") == [
        ("DOID:1", "Asthma"),
        ("DOID:2", "chronic kidney disease"),
    ]


def test_another_ontology_under_an_existing_name_is_refused(run_crmt, model, tmp_path):
    (tmp_path / "doid.csv").write_text(DISEASES)
    before = crmt.load(model).fingerprint
    result = run_crmt(
        "ontology", "add", tmp_path / "doid.csv", "--model", model, "--set", "CL", status=2
    )
    assert "no current class of the set CL" in result.stderr
    assert crmt.load(model).fingerprint == before


SIGNS = [
    ("HP:1", "phenotypic abnormality", None, []),
    ("HP:2", "ataxia", "HP:1", []),
    ("HP:3", "clinical modifier", None, []),
    ("HP:4", "bilateral", "HP:3", []),
    ("HP:5", "sporadic", None, []),
]


@pytest.mark.parametrize("root", ["HP:1", " hp_1,", "http://purl.obolibrary.org/obo/HP_1"])
def test_a_subtree_is_chosen_and_holds_for_later_releases(run_crmt, tmp_path, root):
    (tmp_path / "hp.obo").write_text(obo_text(SIGNS))
    model, text = tmp_path / "new", "Sporadic ataxia was bilateral."
    add = ("ontology", "add", tmp_path / "hp.obo", "--model", model, "--set", "HP")
    run_crmt(*add, "--subtree", root)
    assert found(model, text) == [("HP:2", "ataxia")]
    assert run_crmt(*add, "--extend", "--subtree", "HP:3").stderr.endswith(" 4 concepts\n")
    assert run_crmt(*add).stderr.endswith(" 2 concepts\n")
    assert "no class HP:9" in run_crmt(*add, "--subtree", "HP:1,HP:9", status=2).stderr
    assert "it is empty" in run_crmt(*add, "--subtree", "", status=2).stderr
    assert run_crmt(*add, "--subtree", "All").stderr.endswith(" 5 concepts\n")


def test_the_disease_ontology(run_crmt, real_data, tmp_path):
    ontology = real_data / "ontologies" / "doid-2019-03-01.obo.gz"
    run_crmt("ontology", "add", ontology, "--model", tmp_path / "model", "--set", "DOID")
    text = "All patients with Parkinson's disease or breast cancer can be seen at the clinic."
    assert found(tmp_path / "model", text) == [
        ("DOID:14330", "Parkinson's disease"),
        ("DOID:1612", "breast cancer"),
    ]


def test_imports_are_counted_and_prefixes_and_columns_can_be_named(run_crmt, tmp_path):
    def add(file, *flags):
        model = tmp_path / "model"
        return run_crmt(
            "ontology", "add", file, "--model", model, "--set", file.stem, *flags
        ).stderr

    obo, table = tmp_path / "A.obo", tmp_path / "B.csv"
    obo.write_text("".join(f"[Term]\nid: {id}\nname: {id}\n" for id in ("A:1", "A:2", "GO:1")))
    said = add(obo)
    assert "1 classes are left out as imports from other ontologies (GO: 1)" in said
    assert "--prefixes all" in said
    assert add(obo, "--prefixes", "all").endswith(" 3 concepts\n")
    table.write_text("Key,Wording\nB:1,fever\n")
    assert add(table, "--column", "id=Key", "--column", "name=wording").endswith(" 1 concepts\n")


def test_unlabelled_text_teaches_what_short_forms_mean(run_crmt, tmp_path):
    (tmp_path / "doid.csv").write_text(
        "id,name,synonyms\nDOID:2,chronic kidney disease,\nDOID:5,Wilms tumour,WTU\n"
    )
    (tmp_path / "texts").mkdir()
    for n in range(3):
        (tmp_path / "texts" / f"{n}.txt").write_text(
            "Adults with chronic kidney disease (CKD) drank from a water treatment unit (WTU)."
        )
    text = "Patients with CKD or WTU were treated."
    add = "ontology", "add", tmp_path / "doid.csv", "--set", "DOID", "--model"
    run_crmt(*add, tmp_path / "plain")
    assert found(tmp_path / "plain", text) == [("DOID:5", "WTU")]
    result = run_crmt(*add, tmp_path / "taught", "--learn-from", tmp_path / "texts")
    assert "add 1 names, and give 1 another meaning" in result.stderr
    assert found(tmp_path / "taught", text) == [("DOID:2", "CKD")]

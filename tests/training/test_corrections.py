import shutil

import pytest

import crmt
from crmt.training.corrections import add_documents
from crmt.training.ontologies import add_ontology, restore_ontology
from tests.toy_general import pubtator

TEXT = "We counted {} in the {} of each animal."


@pytest.fixture
def model(toy_model, tmp_path):
    return shutil.copytree(toy_model, tmp_path / "model")


def found(model, *words):
    mentions = crmt.load(model, sets="CL,UBERON").annotate(TEXT.format(*words)).mentions
    return {each.text: each.concept for each in mentions}


def test_corrections_add_to_several_sets_and_count_once(model, tmp_path, run_crmt):
    known = found(model, "macrophages", "liver")
    assert (len(known), found(model, "gobblers", "filterer")) == (2, {})
    cell, organ = known.values()
    marked = TEXT.format(f"[gobblers|CL|{cell}]", f"[filterer|Organ|{organ.lower()}]")
    (tmp_path / "fixed.txt").write_text("".join(pubtator(n, f"{marked} {n}") for n in range(3)))
    run_crmt("train", tmp_path / "fixed.txt", "-o", model, "--add", "--sets", "core")
    assert found(model, "gobblers", "filterer") == {"gobblers": cell, "filterer": organ}
    assert found(model, "macrophages", "liver") == known
    before = crmt.load(model).fingerprint
    add_documents(tmp_path / "fixed.txt", model, "core")
    assert crmt.load(model).fingerprint == before


def test_corrections_teach_that_a_wording_is_no_mention(model, tmp_path):
    text = TEXT.format("macrophages", "liver")
    (tmp_path / "fixed.txt").write_text("".join(pubtator(n, f"{text} {n}") for n in range(40)))
    before = crmt.load(model, sets="CL", min_score=0.01).annotate(text).mentions[0].score
    add_documents(tmp_path / "fixed.txt", model, "CL")
    after = crmt.load(model, sets="CL", min_score=0.01).annotate(text).mentions
    assert max([each.score for each in after], default=0) < before


def test_training_on_far_fewer_documents_warns(model, toy_craft, tmp_path, run_crmt):
    ids = crmt.load(model).training_documents("CL")
    (tmp_path / "ids").write_text("\n".join(ids[: len(ids) // 2]))
    options = ("--sets", "CL", "--documents", tmp_path / "ids")
    assert "--add" in run_crmt("train", toy_craft, "-o", model, *options).stderr


def test_a_replaced_ontology_is_warned_of_and_can_be_restored(model, tmp_path, run_crmt):
    before = crmt.load(model).fingerprint
    (tmp_path / "one.csv").write_text("id,name\nCL:9999999,gobbler\n")
    warning = run_crmt("ontology", "add", tmp_path / "one.csv", "--model", model, "--set", "CL")
    assert "ontology restore" in warning.stderr
    add_ontology(tmp_path / "one.csv", model, "CL")
    assert "macrophages" not in found(model, "macrophages", "liver")
    run_crmt("ontology", "restore", "--model", model, "--set", "cl")
    assert crmt.load(model).fingerprint == before
    with pytest.raises(crmt.CrmtError, match="UBERON has no earlier ontology"):
        restore_ontology(model, "UBERON")


def test_an_extended_ontology_keeps_its_concepts(model, tmp_path):
    known = found(model, "macrophages", "liver")
    (tmp_path / "one.csv").write_text(f"id,name,parents\nLAB:1,thymus,{known['liver']}\n")
    add_ontology(tmp_path / "one.csv", model, "UBERON", extend=True)
    assert found(model, "macrophages", "liver") == known
    assert found(model, "macrophages", "thymus")["thymus"] == "LAB:1"
    assert crmt.load(model).concept("LAB:1").parents == (known["liver"],)

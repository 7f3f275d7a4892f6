import pytest

import crmt
from tests.toy_corpus import obo_text

CELLS = [
    ("CL:0000000", "cell", None, []),
    ("CL:0000540", "neuron", "CL:0000000", []),
    ("CL:9000001", "zymoblast", "CL:0000000", []),
]
TEXT = "Mutant neurons and zymoblasts were counted in the embryo."


@pytest.fixture
def data(tmp_path):
    (tmp_path / "data" / "vocabularies").mkdir(parents=True)
    (tmp_path / "data" / "vocabularies" / "cl.obo").write_text(obo_text(CELLS))
    return tmp_path / "data"


def concepts(model):
    return [each.concept for each in crmt.load(model, sets="CL").annotate(TEXT).mentions]


def test_learned_parts_serve_an_unseen_vocabulary(run_crmt, data, tmp_path, monkeypatch):
    command = "build", "-o", tmp_path / "full", "--sets", "cl", "--data", data
    run_crmt(*command)
    assert concepts(None) == ["CL:0000540"]
    assert concepts(tmp_path / "full") == ["CL:0000540", "CL:9000001"]
    assert "up to date" in run_crmt(*command).stderr
    monkeypatch.setenv("CRMT_MODEL", str(tmp_path / "full"))
    assert concepts(None) == ["CL:0000540", "CL:9000001"]


def test_every_missing_vocabulary_is_named(run_crmt, data, tmp_path):
    command = "build", "-o", tmp_path / "full", "--sets", "CL,DISEASE,PHENOTYPE", "--data", data
    message = run_crmt(*command, status=2).stderr
    assert "CTD_diseases.tsv.gz" in message
    assert "hp.obo" in message
    assert not (tmp_path / "full").exists()


def test_a_changed_set_is_not_overwritten(run_crmt, data, tmp_path):
    model, ontology = tmp_path / "full", data / "vocabularies" / "cl.obo"
    run_crmt("ontology", "add", ontology, "--model", model, "--set", "CL")
    before = crmt.load(model).fingerprint
    result = run_crmt("build", "-o", model, "--sets", "CL", "--data", data, status=2)
    assert "would be lost" in result.stderr
    assert crmt.load(model).fingerprint == before

import json
import shutil

import pytest

from crmt.corpora.corpus import open_corpus
from crmt.training.train import train
from tests import toy_corpus


@pytest.fixture(scope="module")
def craft(tmp_path_factory):
    return toy_corpus.write_toy_craft(tmp_path_factory.mktemp("toy"))


@pytest.fixture(scope="module")
def model(craft, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained") / "model"
    train(open_corpus(craft), folder, sets=["CL", "UBERON"])
    return folder


def test_a_model_scores_as_its_own_output_does(run_crmt, craft, model, tmp_path):
    texts = [craft / "articles" / "txt" / f"{article}.txt" for article in toy_corpus.TEST_IDS]
    run_crmt("annotate", *texts, "--model", model, "--format", "bionlp", "-o", tmp_path / "run")
    result = run_crmt("evaluate", craft, "--model", model, "--json")
    direct = json.loads(result.stdout)
    assert "trained on" not in result.stderr
    assert list(direct) == ["CL", "UBERON"]
    for scores in direct.values():
        assert scores["f1"] > 0.8
        assert scores["unseen"]["gold"] == len(toy_corpus.TEST_IDS)
        assert 0 <= scores["calibration_error"] < 0.5
        scores["calibration_error"] = None
    from_files = run_crmt("evaluate", craft, "--predictions", tmp_path / "run", "--json")
    assert json.loads(from_files.stdout) == direct


def test_scoring_training_articles_warns(run_crmt, craft, model, tmp_path):
    (tmp_path / "ids").write_text("101\n201\n")
    result = run_crmt("evaluate", craft, "--model", model, "--documents", tmp_path / "ids")
    assert "trained on 1 of these 2 documents" in result.stderr


def test_cross_validation_on_a_corpus_of_ones_own(run_crmt, craft, tmp_path):
    # Only the last of these articles mentions the pancreas.
    articles = [*toy_corpus.TRAINING_IDS, toy_corpus.TEST_IDS[0]]
    ontology = open_corpus(craft).vocabulary("UBERON").files[0]
    for article in articles:
        shutil.copy(craft / "articles" / "txt" / f"{article}.txt", tmp_path)
        shutil.copy(ontology.parent / "knowtator" / f"{article}.txt.knowtator.xml", tmp_path)
    options = ("--cross-validate", 2, "--ontology", ontology, "--sets", "Organs", "--json")
    [(name, scores)] = json.loads(run_crmt("evaluate", tmp_path, *options).stdout).items()
    assert (name, scores["documents"], scores["unseen"]["gold"]) == ("Organs", len(articles), 1)
    assert scores["f1"] > 0.8

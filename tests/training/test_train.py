import errno
import shutil
from pathlib import Path

import pytest

import crmt
from crmt.components.ranker.forest import Calibration
from crmt.corpora.corpus import open_corpus
from crmt.model.manifest import read_manifest
from crmt.recipes.recipe import Recipe
from crmt.study.evaluation import evaluate_model
from crmt.training.train import cross_validate, train
from tests.tiny_encoder import QUICK
from tests.toy_corpus import UBERON_TERMS, write_ontology

BOTH = ["CL", "UBERON"]
TEXT = "We counted neurons in the liver."


def recipe_of(detector, linker, **more):
    return Recipe.model_validate({"detector": detector, "linker": {"name": linker}, **more})


def trained(corpus, model, **options):
    return sorted(cost.name for cost in train(corpus, model, sets=BOTH, **options))


def test_only_the_sets_whose_corpus_ontology_or_recipe_changed_are_trained(toy_craft, tmp_path):
    folder, model = shutil.copytree(toy_craft, tmp_path / "craft"), tmp_path / "model"
    corpus = open_corpus(folder)
    assert trained(corpus, model, recipe="dictionary") == BOTH
    assert trained(corpus, model, recipe="dictionary") == []
    write_ontology(corpus.vocabulary("UBERON").files[0], UBERON_TERMS[:-1])
    assert trained(corpus, model, recipe="dictionary") == ["UBERON"]
    path = folder / "concept-annotation/CL/CL/knowtator/101.txt.knowtator.xml"
    path.write_text(path.read_text().replace("CL:0000100", "CL:0000101"))
    assert trained(corpus, model, recipe="dictionary") == ["CL"]
    assert trained(corpus, model, recipe="fast") == BOTH


def test_the_sets_that_finish_before_a_failure_are_kept(toy_craft, tmp_path):
    folder = shutil.copytree(toy_craft, tmp_path / "craft")
    corpus = open_corpus(folder)
    corpus.vocabulary("UBERON").files[0].write_bytes(b"")
    with pytest.raises(crmt.CrmtError, match="UBERON"):
        trained(corpus, tmp_path / "model", recipe="dictionary")
    assert crmt.load(tmp_path / "model").sets == ("CL",)


def test_a_full_disk_loses_only_the_set_that_does_not_fit(toy_craft, tmp_path, monkeypatch):
    write, model = Path.write_bytes, tmp_path / "model"
    written = []

    def write_one_set(path, content):
        written.append(path.parent.name.partition("-")[0])
        if written[-1] != written[0]:
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, content)

    monkeypatch.setattr(Path, "write_bytes", write_one_set)
    with pytest.raises(OSError, match="No space"):
        trained(open_corpus(toy_craft), model, recipe="dictionary")
    assert crmt.load(model).sets == (written[0],)
    assert len(list((model / "parts").iterdir())) == 2


@pytest.mark.parametrize(
    ("detector", "linker"),
    [
        ({"name": "crf", "iterations": 10}, "ranker"),
        ({"name": "bilstm", "epochs": 5, "batch_size": 16, "units": 16}, "ranker"),
        ({"name": "transformer"}, "ranker"),
        ({"name": "fast-crf"}, "lexical"),
        ({"name": "fast-crf"}, "concept-mapper"),
    ],
)
def test_any_detector_works_with_any_linker(toy_craft, tiny_encoder, tmp_path, detector, linker):
    corpus = open_corpus(toy_craft)
    encoder = {"name": str(tiny_encoder), **QUICK} if detector["name"] == "transformer" else None
    train(corpus, tmp_path, sets=["CL"], recipe=recipe_of(detector, linker, encoder=encoder))
    (report,) = evaluate_model(corpus, crmt.load(tmp_path), corpus.test_ids)
    assert report.total.f1 > 0.8


def test_min_score_replaces_the_lexical_linkers_threshold(toy_craft, tmp_path, monkeypatch):
    monkeypatch.setattr(Calibration, "scores", lambda _, sums: sums * 0 + 0.5)
    linker = {"name": "lexical", "threshold": 0.6}
    recipe = Recipe.model_validate({"detector": {"name": "fast-crf"}, "linker": linker})
    train(open_corpus(toy_craft), tmp_path, sets=["CL"], recipe=recipe)
    found = [crmt.load(tmp_path, min_score=least).annotate(TEXT).mentions for least in (None, 0.1)]
    assert [[mention.text for mention in own] for own in found] == [[], ["neurons"]]


@pytest.mark.parametrize(("shared", "encoders"), [(True, 1), (False, 2)])
def test_sets_share_an_encoder_unless_told_not_to(
    toy_craft, tiny_encoder, tmp_path, shared, encoders
):
    encoder = {"name": str(tiny_encoder), **QUICK, "shared": shared}
    recipe = recipe_of({"name": "transformer"}, "lexical", encoder=encoder)
    trained(open_corpus(toy_craft), tmp_path, recipe=recipe)
    assert (
        len({entry.encoder.folder for entry in read_manifest(tmp_path).sets.values()}) == encoders
    )
    assert {"torch", "transformers"} < set(read_manifest(tmp_path).sets["CL"].learned.libraries)
    neurons, liver = crmt.load(tmp_path).annotate(TEXT).mentions
    assert (neurons.concept, liver.concept) == ("CL:0000540", "UBERON:0002107")
    assert crmt.load(tmp_path, sets="UBERON").annotate(TEXT).mentions == (liver,)


def test_a_recipe_with_an_encoder_can_be_cross_validated(toy_craft, tiny_encoder, tmp_path):
    encoder = {"name": str(tiny_encoder), **QUICK}
    path = tmp_path / "recipe.yaml"
    path.write_text(
        recipe_of({"name": "transformer"}, "lexical", encoder=encoder).model_dump_json()
    )
    documents = cross_validate(open_corpus(toy_craft), "UBERON", recipe=str(path), folds=2)
    assert all(document.mentions for document in documents)
    assert any(mention.score < 1 for document in documents for mention in document.mentions)

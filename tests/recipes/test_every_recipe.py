"""What every built-in recipe must do, with its networks made small."""

import json
import shutil
from pathlib import Path

import pytest

import crmt
from crmt.corpora.corpus import open_corpus
from crmt.recipes.recipe import Recipe, read_recipe
from crmt.study.evaluation import evaluate_model
from crmt.training.ontologies import add_ontology
from crmt.training.train import train
from tests.elmo_files import write_tiny_elmo
from tests.tiny_encoder import QUICK
from tests.toy_corpus import CL_TERMS, obo_text

NAMES = sorted(path.stem for path in (Path(crmt.__file__).parent / "recipes").glob("*.yaml"))
BRISK = {"batch_size": 16, "learning_rate": 0.02}
SMALL = {
    "bilstm": {"epochs": 5, "units": 16, "embedding_size": 16, **BRISK},
    "translation": {"steps": 150, "hidden": 64, "embedding": 16, **BRISK},
    "joint-bilstm": {"members": 2, "epochs": 3, "units": 16, **BRISK},
}
SENTENCE = "We counted macrophages in the liver of each animal. "


@pytest.fixture(scope="module")
def context(tmp_path_factory, tiny_encoder):
    folder = tmp_path_factory.mktemp("recipes")
    return folder, shutil.copytree(tiny_encoder, folder / "bert"), write_tiny_elmo(folder)


@pytest.fixture(scope="module", params=NAMES)
def model(request, toy_craft, context):
    folder, encoder, elmo = context
    recipe = read_recipe(request.param).model_dump(exclude_none=True)
    for section in filter(None, map(recipe.get, ("detector", "linker", "tagger"))):
        section.update(SMALL.get(section["name"], {}))
        if "elmo" in section:
            section["elmo"] = elmo
    if "encoder" in recipe:
        recipe["encoder"].update(QUICK, name=str(encoder))
    model = folder / "models" / request.param
    recipe = Recipe.model_validate(recipe)
    train(open_corpus(toy_craft), model, sets=["CL"], recipe=recipe, checkpoints=folder / "runs")
    return model


@pytest.fixture(scope="module")
def annotator(model, context):
    """Loaded while all that the model was made from is out of reach."""
    folder, away = context[0], context[0].with_name("away")
    folder.rename(away)
    try:
        return crmt.load(
            shutil.copytree(away / "models" / model.name, folder.with_name(model.name))
        )
    finally:
        away.rename(folder)


def found(document):
    return [(mention.concept, mention.spans) for mention in document.mentions]


def test_it_learns(annotator, toy_craft):
    corpus = open_corpus(toy_craft)
    (report,) = evaluate_model(corpus, annotator, corpus.test_ids)
    assert report.total.f1 > 0.7


def test_it_is_saved_without_pickle_and_answers_alike_when_loaded_again(
    model, annotator, toy_craft
):
    suffixes = {path.suffix for path in model.rglob("*") if path.is_file()}
    assert suffixes <= {".json", ".npy", ".arrow", ".safetensors"}
    corpus = open_corpus(toy_craft)
    texts = [document.text for document in corpus.documents("CL", corpus.test_ids)]
    together = list(annotator.annotate_many(texts))
    again = crmt.load(model)
    assert list(again.annotate_many(texts)) == together
    assert [found(again.annotate(text)) for text in texts] == list(map(found, together))
    explained = [each.mention for each in again.explain(texts[0])]
    assert explained == list(again.annotate(texts[0]).mentions)
    assert all(0 < mention.score <= 1 for mention in explained)


def test_it_handles_empty_and_odd_text(annotator):
    for text in ("", " \n", "\u200d", "\ud800 ."):
        assert annotator.annotate(text).mentions == ()
    between = list(annotator.annotate_many(["", SENTENCE, ""]))
    assert list(map(found, between)) == [[], [("CL:0000235", ((11, 22),))], []]


def test_nothing_of_a_very_long_text_is_cut_off(annotator):
    one_sentence = SENTENCE.lower().replace(".", "") * 300
    for text in (SENTENCE * 1000, one_sentence):
        mentions = annotator.annotate(text).mentions
        assert sum(each.text == "macrophages" for each in mentions) > 0.9 * text.count(
            "macrophages"
        )
        assert mentions[-1].end > len(text) - 3 * len(SENTENCE)


def test_it_outlives_its_ontology_and_says_if_it_needs_retraining(model, tmp_path, caplog):
    copy = shutil.copytree(model, tmp_path / "model")
    release = tmp_path / "cl.obo"
    release.write_text(obo_text([term for term in reversed(CL_TERMS) if term[1] != "platelet"]))
    add_ontology(release, copy, "CL")
    document = crmt.load(copy).annotate(SENTENCE + "These platelets divide slowly.")
    assert found(document)[0] == ("CL:0000235", ((11, 22),))
    assert "CL:0000233" not in json.dumps(found(document))
    learns_ids = model.name.endswith(("-ids", "-backoff", "joint-bilstm"))
    assert ("needs retraining" in caplog.text) == learns_ids

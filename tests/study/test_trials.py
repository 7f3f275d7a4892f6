"""`jobs/reproduce.py` without Ray."""

import json
import shutil
from unittest import mock

import pytest

import crmt
from crmt.corpora.cached import CachedCorpus
from crmt.corpora.corpus import open_corpus
from crmt.errors import CrmtError
from crmt.ontology.vocabulary import Vocabulary
from crmt.recipes.recipe import read_recipe
from crmt.study.evaluation import evaluate_model
from crmt.study.results import read_results, result_path
from crmt.study.trials import Study
from tests.bulk_helpers import LIVER, article, snapshot, write_pubmed
from tests.jobs import logging_to, run_job


def reproduce(craft, out, recipes, *options):
    return run_job("reproduce", craft, "-o", out, "--recipes", recipes, "--workers", 1, *options)


@pytest.fixture(scope="module")
def finished(toy_craft, tmp_path_factory):
    out = tmp_path_factory.mktemp("reproduced")
    with mock.patch.object(Vocabulary, "read", autospec=True, side_effect=Vocabulary.read) as read:
        assert reproduce(toy_craft, out, "dictionary", "--sets", "all") == 0
    assert read.call_count == 3
    return out


@pytest.fixture
def out(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "out")


def test_the_results_are_what_evaluate_gives_for_the_kept_model(finished, toy_craft):
    corpus, results = open_corpus(toy_craft), read_results(finished)
    annotator = crmt.load(finished / "models" / "dictionary")
    assert annotator.sets == ("CL", "UBERON", "CL_EXT")
    for official, field in ((False, "f1"), (True, "official_f1")):
        for report in evaluate_model(corpus, annotator, corpus.test_ids, official=official):
            scores = results["dictionary", report.name].scores
            assert getattr(scores, field) == report.total.f1
            assert scores.unseen_recall == report.unseen.recall


def test_scoring_gets_the_ancestors_of_its_concepts_and_no_more(toy_craft, tmp_path):
    corpus = CachedCorpus(open_corpus(toy_craft), tmp_path)
    whole = corpus.vocabulary("CL_EXT").read().terms
    part = corpus.ancestry("CL_EXT", ["CL_EXT:0000100", "CL:404"]).terms
    assert {concept: term.parents for concept, term in part.items()} == {
        concept: whole[concept].parents for concept in ("CL:0000100", "CL:0000540", "CL:0000000")
    }


def test_the_table_sets_each_result_beside_the_published(finished):
    table = (finished / "results.md").read_text()
    scores = {key[1]: each.scores for key, each in read_results(finished).items()}
    assert f"| {scores['CL'].official_f1:.3f} (0.666) |" in table
    assert f"| `dictionary` | 2 | {(scores['CL'].f1 + scores['UBERON'].f1) / 2:.3f} |" in table
    assert "| 0.661 | dictionary |" in table
    assert "## Extension sets" in table
    assert (finished / "results.png").read_bytes().startswith(b"\x89PNG")


def test_only_missing_results_are_made_and_a_failure_stops_nothing(
    out, toy_craft, tmp_path, caplog
):
    result_path(out, "dictionary", "UBERON").unlink()
    before = snapshot(out / "results")
    broken = tmp_path / "broken.yaml"
    broken.write_text("detector: {name: crf}\nlinker: {name: lexical}\n")
    pubmed = write_pubmed(tmp_path / "n.xml", article(1, "Title", abstract=LIVER))
    with (
        logging_to(caplog),
        mock.patch("crmt.baselines.boguslav.crf.detector.Crf.fit", side_effect=MemoryError),
    ):
        assert reproduce(toy_craft, out, f"{broken},dictionary", "--abstracts", pubmed) == 1
    assert caplog.messages[-1] == "these failed: broken on CL; broken on UBERON"
    assert before.items() < snapshot(out / "results").items()
    assert read_results(out)["dictionary", "UBERON"].speed.basis == "abstracts"


def test_a_changed_recipe_is_done_again(out, toy_craft, tmp_path):
    recipe = tmp_path / "dictionary.yaml"
    recipe.write_text("tagger: {name: dictionary}\nseed: 7\n")
    assert reproduce(toy_craft, out, recipe, "--sets", "CL") == 0
    seeds = {key[1]: each.settings["seed"] for key, each in read_results(out).items()}
    assert seeds == {"CL": 7, "UBERON": 0, "CL_EXT": 0}


@pytest.mark.parametrize("name", ["fast", "bert-backoff", "joint-bilstm", "crf-nmt"])
def test_a_result_from_before_a_setting_was_added_still_counts(out, toy_craft, name):
    recipe = read_recipe(name)
    settings = recipe.model_dump(mode="json", exclude={"seed"})
    result = read_results(out)["dictionary", "CL"]
    result.model_copy(update={"recipe": name, "settings": settings}).write(out)
    study = Study(CachedCorpus(open_corpus(toy_craft), out), out)
    assert study.plan({name: recipe}, ["CL"]) == []
    assert len(study.plan({name: recipe.model_copy(update={"seed": 1})}, ["CL"])) == 1


def test_a_corpus_without_test_articles_is_refused_before_training(toy_craft, tmp_path):
    craft = shutil.copytree(toy_craft, tmp_path / "craft")
    (craft / "articles" / "ids" / "craft-ids-test.txt").write_text("")
    with pytest.raises(CrmtError, match="no test articles"):
        reproduce(craft, tmp_path / "out", "dictionary")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "Upgrade crmt"),
        ({"scores": {}}, "not a whole result"),
        ({"set": "SO"}, r"must be named dictionary\.SO\.json"),
    ],
)
def test_a_bad_result_is_named(out, toy_craft, change, message):
    path = result_path(out, "dictionary", "CL")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(CrmtError, match=message):
        reproduce(toy_craft, out, "")

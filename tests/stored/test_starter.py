"""Models that were trained on real text must keep their answers. Never rebuild an archive."""

import json
import tarfile
from pathlib import Path

import pytest

import crmt
from crmt.bulk.run import open_run
from crmt.model.manifest import read_manifest
from crmt.training.ontologies import add_ontology
from tests.bulk_helpers import article, batch, deletion, ingest, write_pubmed

ARCHIVES = sorted(Path(__file__).parent.glob("starter-*.tar.xz"))


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.name)
def stored(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def assert_same_answers(stored):
    annotator = crmt.load(stored / "model", sets="CL,PR,SIGN", min_score=0.01)
    answers = json.loads((stored / "answers.json").read_bytes())
    assert {m["set"] for each in answers for m in each["mentions"]} == set(annotator.sets)
    for before in answers:
        # Another processor may round the last digit differently.
        expected = [m | {"score": pytest.approx(m["score"], abs=2e-4)} for m in before["mentions"]]
        assert annotator.annotate(before["text"]).to_dict()["mentions"] == expected


def mentions(out):
    view = crmt.CurrentView(out, shards=out.parent / "shards")
    return {each.id: each.mentions for each in view.documents()}


def test_the_sets_and_the_filter_answer_as_they_did(stored):
    assert_same_answers(stored)


def test_a_new_set_changes_neither_their_answers_nor_their_fingerprint(stored):
    add_ontology(stored / "signs.csv", stored / "model", "OTHER")
    assert_same_answers(stored)
    model = str(stored / "model")
    with open_run(stored / "shards", stored / "finished", model, sets="CL,PR,SIGN") as run:
        assert run.pending == []


def test_interrupted_output_is_resumed_and_extended(stored):
    model, shards, out = str(stored / "model"), stored / "shards", stored / "interrupted"
    expected = mentions(stored / "finished")
    assert batch(shards, out, model=model)["run"]["documents"] == len(expected) - 3
    assert mentions(out) == expected

    text = "Neurons that lack Pax6."
    ingest(write_pubmed(stored / "pubmed26n0099.xml", deletion(1), article(99, text)), to=shards)
    assert batch(shards, out, model=model)["run"]["documents"] == 1
    del expected["1"]
    assert mentions(out) == expected | {"99": crmt.load(model).annotate(text).mentions}


def test_an_update_leaves_older_parts_their_version(stored):
    add_ontology(stored / "signs.csv", stored / "model", "SIGN")
    sets = read_manifest(stored / "model").sets
    versions = {name: [part.part_version for part in sets[name].parts] for name in ("CL", "SIGN")}
    assert versions == {"CL": [1, 1], "SIGN": [1, 2]}
    assert_same_answers(stored)

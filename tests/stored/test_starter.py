"""Models that were trained on real text must keep their answers. Never rebuild an archive."""

import json
import tarfile
from collections import Counter
from pathlib import Path

import pytest

import crmt
from crmt.bulk.run import open_run
from crmt.model.manifest import read_manifest
from crmt.training.ontologies import add_ontology
from tests.bulk_helpers import article, batch, deletion, ingest, write_pubmed
from tests.jobs import logging_to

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


def test_the_released_starters_output_is_exported_and_brought_up_to_todays(stored, caplog):
    shards, out = stored / "shards", stored / "by-starter"
    before = mentions(out)
    assert {m.set for own in before.values() for m in own} >= {"CL", "PR"}
    released = json.loads((out / "manifest.json").read_bytes())["model"]["fingerprint"]
    is_changed = released != crmt.load("starter").fingerprint
    with logging_to(caplog):
        assert batch(shards, out)["run"]["documents"] == len(before) * is_changed
    assert any("has changed" in message for message in caplog.messages) == is_changed
    annotated = crmt.load("starter").annotate_many(crmt.CurrentView(out).documents())
    assert mentions(out) == {each.id: each.mentions for each in annotated}


def test_the_released_output_answers_a_query(stored):
    view = crmt.CurrentView(stored / "finished", shards=stored / "shards")
    expected = Counter(
        pair
        for own in mentions(stored / "finished").values()
        for pair in {(a.concept, b.concept) for a in own for b in own if is_pair(a, b)}
    )
    table = view.pairs("CL", "PR", within="document", evidence=1).to_pylist()
    assert {(row["a"], row["b"]): row["documents"] for row in table} == expected != {}


def is_pair(a, b):
    is_nested = (a.start - b.start) * (a.end - b.end) <= 0
    return (a.set, b.set) == ("CL", "PR") and not is_nested

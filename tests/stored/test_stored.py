"""What each format version stored must open in this release. Never rebuild an archive."""

import json
import tarfile
from pathlib import Path

import pytest

import crmt
from crmt.bulk.run import open_run
from crmt.formats.reading import read_documents
from crmt.recipes.recipe import read_recipe
from crmt.study.results import read_results
from crmt.study.tuning.space import Space
from tests.bulk_helpers import batch, current_texts
from tests.jobs import run_job
from tests.study.tuning.test_search import InProcess, run

ARCHIVES = sorted(Path(__file__).parent.glob("format-*.tar.xz"))


@pytest.fixture(scope="module", params=ARCHIVES, ids=lambda path: path.name)
def stored(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    with tarfile.open(request.param) as archive:
        archive.extractall(folder, filter="data")
    return folder


def read_json(path):
    return json.loads(path.read_bytes())


def test_every_model_answers_as_it_did(stored):
    for name, before in read_json(stored / "answers.json").items():
        # Another processor rounds a network's sums differently.
        expected = [m | {"score": pytest.approx(m["score"], abs=0.01)} for m in before["mentions"]]
        now = crmt.load(stored / "models" / name).annotate(before["text"]).to_dict()
        assert expected, name
        assert json.loads(json.dumps(now["mentions"])) == expected, name


def test_batch_output_is_read_and_needs_no_more_work(stored):
    view = crmt.CurrentView(stored / "out", shards=stored / "shards")
    documents = json.loads(json.dumps([each.to_dict() for each in view.documents()]))
    assert documents == read_json(stored / "documents.json")
    with open_run(stored / "shards", stored / "out", str(stored / "models" / "fast")) as resumed:
        assert resumed.pending == []


def test_shards_and_exported_parquet_give_their_texts(stored, tmp_path):
    texts = {each["id"]: each["text"] for each in read_json(stored / "documents.json")}
    batch(stored / "shards", tmp_path / "out")
    assert current_texts(tmp_path / "out") == texts
    assert {each.id: each.text for each in read_documents(stored / "documents.parquet")} == texts


def test_a_search_repeats_no_trial_and_its_winner_is_a_recipe(stored):
    assert read_recipe(str(stored / "search" / "CL" / "best.yaml")).detector.l1 == 0.01
    space, runner = read_json(stored / "search" / "search.json")["space"], InProcess()
    winners = run(Space.model_validate(space), stored / "craft", stored / "search", runner)
    assert (runner.ran, winners["CL"].best.trial) == ([], "2")


def test_a_study_keeps_its_results(stored):
    before = read_results(stored / "study")
    options = ("--recipes", "dictionary", "--sets", "CL", "--workers", 1)
    assert run_job("reproduce", stored / "craft", "-o", stored / "study", *options) == 0
    assert list(before) == [("dictionary", "CL")]
    assert read_results(stored / "study") == before

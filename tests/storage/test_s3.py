"""Folders, models and whole runs against a real S3 server."""

import json
import os
import subprocess
import sys

import pytest

import crmt
from crmt import CrmtError
from crmt.bulk.export import export
from crmt.bulk.run import open_run
from crmt.bulk.view import CurrentView
from crmt.corpora.corpus import open_corpus
from crmt.model.folder import STARTER
from crmt.storage.folder import open_folder
from crmt.storage.remote import local_folder, upload_folder
from crmt.training.train import train
from tests.bulk_helpers import (
    LIVER,
    NEURONS,
    article,
    batch,
    current_texts,
    deletion,
    ingest,
    write_pubmed,
)
from tests.s3_server import running_s3

DIE_HALFWAY = """
import os, sys
from crmt.bulk.run import open_run
from crmt.bulk.worker import Worker, load_model
with open_run(*sys.argv[1:], "starter") as run:
    Worker(run.assignment, load_model(run.assignment.model)).process(run.pending[0])
    os._exit(9)
"""


@pytest.fixture(scope="module")
def bucket():
    with running_s3() as uri:
        yield uri


@pytest.fixture(params=["local", "s3"])
def folder(request, tmp_path):
    if request.param == "local":
        return open_folder(tmp_path / "new")
    return open_folder(f"{request.getfixturevalue('bucket')}/{tmp_path.name}/")


def test_a_folder_lists_reads_and_deletes(folder):
    assert folder.files() == []
    large = os.urandom(11 << 20)  # uploaded in several parts
    contents = {"a b/α.gz": large, "a/empty": b"", "top": b"x"}
    for name, content in contents.items():
        folder.write(name, content)
    assert {file.name: folder.read(file.name) for file in folder.files()} == contents
    assert [file.name for file in folder.files("a")] == ["a/empty"]
    with folder.local_file("a b/α.gz") as path:
        assert (path.name, path.read_bytes()) == ("α.gz", large)
    for _ in range(2):
        folder.delete("top")
    assert folder.find("top") is folder.find("a") is None
    with pytest.raises(FileNotFoundError):
        folder.read("top")


def test_an_interrupted_write_leaves_the_old_file(folder):
    def write_half():
        with folder.writing("file") as path:
            path.write_bytes(b"half")
            raise KeyboardInterrupt

    folder.write("file", b"old")
    with pytest.raises(KeyboardInterrupt):
        write_half()
    assert [(file.name, folder.read(file.name)) for file in folder.files()] == [("file", b"old")]


def test_a_remote_folder_is_downloaded_once_for_each_content(bucket, tmp_path):
    (tmp_path / "part").mkdir()
    (tmp_path / "part" / "data").write_bytes(b"data")
    copies = []
    for version in "123":
        (tmp_path / "manifest.json").write_text(version, encoding="utf-8")
        upload_folder(tmp_path, f"{bucket}/mirrored", last="manifest.json")
        copies.append(copy := local_folder(f"{bucket}/mirrored"))
        assert (copy / "manifest.json").read_text(encoding="utf-8") == version
        assert (copy / "part" / "data").read_bytes() == b"data"
        (copy / "mark").touch()
        assert (local_folder(f"{bucket}/mirrored/") / "mark").exists()
    assert [copy.exists() for copy in copies] == [False, True, True]


def test_mistakes_give_one_message(bucket, tmp_path, run_crmt):
    with pytest.raises(CrmtError, match="no such folder"):
        local_folder(f"{bucket}/absent")
    with pytest.raises(CrmtError, match="no documents there"):
        ingest(f"{bucket}/absent", to=tmp_path)
    wrong = os.environ | {"AWS_SECRET_ACCESS_KEY": "mistyped"}
    result = run_crmt("export", f"{bucket}/out", status=2, env=wrong)
    assert result.stderr.count("\n") == 1
    assert "credentials" in result.stderr


def test_everything_may_live_in_s3(bucket, tmp_path, run_crmt):
    inputs, shards, out, model = (
        f"{bucket}/run/{name}" for name in ("in", "shards", "out", "model")
    )
    write_pubmed(tmp_path / "n1.xml.gz", article(1, NEURONS), article(2, NEURONS))
    write_pubmed(tmp_path / "n2.xml.gz", article(3, LIVER), deletion(2))
    (tmp_path / "n2.xml.gz.md5").write_bytes(b"not a document")
    upload_folder(tmp_path, inputs, last="")
    upload_folder(STARTER, model, last="manifest.json")
    assert ingest(inputs, to=shards)["files_ingested"] == 2

    assert subprocess.run([sys.executable, "-c", DIE_HALFWAY, shards, out]).returncode == 9
    with pytest.raises(CrmtError, match="not finished"):
        CurrentView(out)
    run_crmt("batch", shards, "-o", out, "--model", model, "--workers", 1)
    report = json.loads(open_folder(out).read("report.json"))
    assert (report["documents_annotated"], report["run"]["documents"]) == (3, 1)
    with open_run(shards, out, model), pytest.raises(CrmtError, match="another run"):
        batch(shards, out, model=model)

    open_folder(inputs).upload("n2.xml.gz", write_pubmed(tmp_path / "n.gz", article(4, LIVER)))
    assert ingest(inputs, to=shards)["files_unchanged"] == 1
    assert batch(shards, out, model=model)["run"]["documents"] == 1
    assert current_texts(out) == {"1": NEURONS, "2": NEURONS, "4": LIVER}
    export(CurrentView(out), "jsonl", f"{bucket}/run/current.jsonl")
    last = json.loads(open_folder(bucket).read("run/current.jsonl").splitlines()[-1])
    assert last["mentions"] == crmt.load().annotate(LIVER).to_dict()["mentions"] != []


def test_sets_are_trained_into_a_model_in_s3(bucket, toy_craft, toy_model):
    for name in ("UBERON", "CL"):
        train(open_corpus(toy_craft), f"{bucket}/trained", sets=[name])
    expected = crmt.load(toy_model, sets="core").fingerprint
    assert crmt.load(f"{bucket}/trained").fingerprint == expected

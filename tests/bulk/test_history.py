"""PubMed's versions and yearly baselines, and records that share an id."""

import tarfile

import pyarrow.parquet as pq
import pytest

from crmt.bulk.baselines import superseded
from crmt.bulk.view import CurrentView
from tests.bulk_helpers import article, batch, current_texts, deletion, ingest, rows, write_pubmed


@pytest.fixture
def run(tmp_path):
    def run(*files, prune=False, **options):
        ingest(*files, to=tmp_path / "shards", **options)
        return batch(tmp_path / "shards", tmp_path / "out", sets="CL", prune=prune)

    return run


def test_an_older_version_replaces_no_newer_one_and_returns_when_that_goes(tmp_path, run):
    run(write_pubmed(tmp_path / "1.xml", article(1, "First"), article(1, "Second", version=2)))
    run(write_pubmed(tmp_path / "2.xml", article(1, "First, corrected")))
    assert current_texts(tmp_path / "out") == {"1": "Second"}
    run(write_pubmed(tmp_path / "3.xml", deletion(1, version=2)))
    assert current_texts(tmp_path / "out") == {"1": "First, corrected"}


def test_a_deletion_that_was_stored_without_its_version_removes_them_all(tmp_path, run):
    first = write_pubmed(tmp_path / "1.xml", article(1, "Gone", version=2), article(2, "Gone"))
    second = write_pubmed(tmp_path / "2.xml", deletion(1), deletion(2))
    run(first, second, write_pubmed(tmp_path / "3.xml", article(1, "Back")))
    assert current_texts(tmp_path / "out") == {"1": "Gone"}
    [file] = (tmp_path / "out" / "deletions").iterdir()
    pq.write_table(pq.read_table(file).drop_columns("version"), file)
    assert current_texts(tmp_path / "out") == {"1": "Back"}


def test_a_new_baseline_supersedes_earlier_years_and_prune_frees_them(tmp_path, run):
    inputs, shards, out = tmp_path / "in", tmp_path / "shards", tmp_path / "out"
    write_pubmed(inputs / "pubmed25n0001.xml.gz", article(1, "Old"), article(2, "Deleted since"))
    write_pubmed(inputs / "pubmed25n1300.xml.gz", article(3, "Old", version=2))
    (inputs / "notes.txt").write_text("Mine")
    run(inputs)
    write_pubmed(inputs / "pubmed26n0001.xml.gz", article(1, "New"), article(3, "New"))
    write_pubmed(inputs / "pubmed26n1335.xml.gz", article(4, "Added"))
    expected = {"notes": "Mine", "1": "New", "3": "New", "4": "Added"}
    assert run(inputs)["documents_in"] == 7
    assert current_texts(out) == expected

    assert run(inputs, prune=True)["documents_in"] == len(rows(out / "documents")) == 4
    assert run(inputs)["run"]["documents"] == 0
    for _ in range(2):
        assert ingest(inputs, to=shards, prune=True)["files_ingested"] == 0
        assert sorted(row["id"] for row in rows(shards)) == sorted(expected)
    assert batch(shards, out, sets="CL")["status"] == "complete"
    assert current_texts(out) == expected


def test_nothing_is_pruned_for_a_baseline_that_cannot_be_read(tmp_path):
    old = write_pubmed(tmp_path / "in" / "pubmed25n0001.xml", article(1, "Old"))
    ingest(old, to=tmp_path / "shards")
    (old.parent / "pubmed26n0001.xml").write_text("<PubmedArticleSet>")
    assert ingest(old.parent, to=tmp_path / "shards", prune=True)["failed_files"]
    assert [row["text"] for row in rows(tmp_path / "shards")] == ["Old"]


def test_update_files_alone_supersede_nothing():
    updates = ["/a/pubmed25n1300.xml.gz", "/a/pubmed26n1335.xml.gz", "/pubmed27n0001.d/notes.txt"]
    assert superseded(updates) == set()
    assert superseded([*updates, "s3://b/pubmed26n0001.xml"]) == {updates[0]}


def test_retracted_papers_can_be_left_out(tmp_path, run, caplog):
    def typed(pmid, kind):
        kinds = (
            f"<PublicationType>Letter</PublicationType><PublicationType>{kind}</PublicationType>"
        )
        ending = f"<PublicationTypeList>{kinds}</PublicationTypeList></Article>"
        return article(pmid, "Retracted Publication").replace("</Article>", ending)

    run(write_pubmed(tmp_path / "1.xml", typed(1, "Review"), typed(2, "Review")))
    notice = typed(3, "Retraction of Publication")
    run(write_pubmed(tmp_path / "2.xml", typed(1, "Retracted Publication"), notice))
    assert list(current_texts(tmp_path / "out")) == ["2", "1", "3"]
    assert list(current_texts(tmp_path / "out", retracted=False)) == ["2", "3"]
    assert "no publication types" not in caplog.text
    run(write_pubmed(tmp_path / "3.xml", article(4, "Of no type")))
    assert list(current_texts(tmp_path / "out", retracted=False)) == ["2", "3", "4"]
    assert "no publication types" in caplog.text


def table(folder):
    (folder / "rows.csv").write_text("pmid,sentence\n7,One neuron.\n8,Other.\n7,Two neurons.\n")
    return folder / "rows.csv"


def archive(folder):
    with tarfile.open(folder / "texts.tar", "w") as tar:
        texts = {"a/7.txt": "One neuron.", "a/8.txt": "Other.", "b/7.txt": "Two neurons."}
        for name, text in texts.items():
            (folder / "text").write_text(text)
            tar.add(folder / "text", name)
    return folder / "texts.tar"


@pytest.mark.parametrize("write", [table, archive])
def test_repeated_ids_bring_a_warning_and_can_all_be_kept(tmp_path, run, caplog, write):
    file = write(tmp_path)
    run(file)
    [warning] = [each.message for each in caplog.records if each.levelname == "WARNING"]
    assert str(file) in warning
    assert "--keep-repeats" in warning
    caplog.clear()
    revised = write_pubmed(tmp_path / "a.xml", article(1, "Old"), article(1, "New"))
    run(file, revised, keep_repeats=True)
    assert [each for each in caplog.records if each.levelname == "WARNING"] == []
    assert [(each.id, each.text) for each in CurrentView(tmp_path / "out").documents()] == [
        *(("1", "New"), ("7", "One neuron."), ("8", "Other."), ("7", "Two neurons."))
    ]

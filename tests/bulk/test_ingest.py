import json
import os
import shutil

import pyarrow.parquet as pq
import pytest

from crmt import CrmtError
from crmt.bulk.files import source_order
from crmt.bulk.ingest import open_ingest
from crmt.bulk.shard_writer import write_shard
from tests.bulk_helpers import article, deletion, flip_bytes, ingest, rows, snapshot, write_pubmed


@pytest.fixture
def shards(tmp_path):
    return tmp_path / "shards"


def texts(shards):
    return sorted((row["id"], row["text"]) for row in rows(shards))


def write_notes(folder, numbers):
    folder.mkdir(exist_ok=True)
    for number in numbers:
        (folder / f"{number:03}.txt").write_text(f"Note {number}", encoding="utf-8")
    return folder


def test_every_record_is_accounted_for(tmp_path, shards):
    file = write_pubmed(
        tmp_path / "a.xml.gz",
        *(article(1, "Old", version=2), article(2, "Withdrawn"), article(3, "")),
        *(article(1, "New", abstract="More", version=2, year=1999), deletion(2), deletion(9)),
    )
    report = ingest(file, to=shards)
    assert [report[key] for key in ("records", "documents", "deletions", "repeats")] == [6, 2, 2, 2]
    assert [
        tuple(row.values()) for row in rows(shards, "id", "text", "deleted", "version", "year")
    ] == [
        ("3", "", False, 1, 2020),
        ("1", "New\nMore", False, 2, 1999),
        ("2", "", True, 1, None),
        ("9", "", True, 1, None),
    ]
    assert json.loads((shards / "_report.json").read_bytes()) == {"format": 1, **report}


def test_a_file_without_records_is_done(tmp_path, shards):
    file = write_pubmed(tmp_path / "a.xml")
    assert ingest(file, to=shards)["files_ingested"] == 1
    assert ingest(file, to=shards)["files_unchanged"] == 1


def test_touched_or_moved_files_are_not_read_again(tmp_path, shards):
    file = write_pubmed(tmp_path / "old" / "a.xml", article(1, "One"))
    ingest(file, to=shards)
    file.touch()
    assert ingest(file, to=shards)["files_unchanged"] == 1
    moved = file.parent.rename(tmp_path / "new")
    assert ingest(moved, to=shards)["files_unchanged"] == 1
    write_pubmed(moved / "a.xml", article(2, "Two"))
    ingest(moved, to=shards)
    assert texts(shards) == [("2", "Two")]


def test_a_name_that_was_replaced_is_not_used_again(tmp_path, shards):
    original = write_pubmed(tmp_path / "first" / "a.xml", article(1, "One"))
    ingest(original, to=shards)
    copy = shutil.copytree(original.parent, tmp_path / "second")
    write_pubmed(original, article(2, "Two"))
    ingest(original, to=shards)
    for _ in range(2):
        ingest(original, copy, to=shards)
    assert texts(shards) == [("1", "One"), ("2", "Two")]


def test_a_name_that_the_same_run_replaces_is_not_used_again(tmp_path, shards):
    original = write_pubmed(tmp_path / "data" / "a.xml", article(1, "One"))
    ingest(original, to=shards)
    copy = shutil.copytree(original.parent, tmp_path / "old")
    write_pubmed(original, article(2, "Two"))
    for ingested in (2, 0):
        assert ingest(original, copy, to=shards)["files_ingested"] == ingested
        assert texts(shards) == [("1", "One"), ("2", "Two")]


def test_changed_content_leaves_no_stale_rows(tmp_path, shards):
    file = tmp_path / "a.xml"
    for pmid in (1, 2, 1):
        write_pubmed(file, article(pmid, "Same size"))
        os.utime(file, (0, 0))
        ingest(file, to=shards)
        assert texts(shards) == [(str(pmid), "Same size")]


def test_a_run_that_ended_before_removing_a_replaced_shard_is_completed(tmp_path, shards):
    file = write_pubmed(tmp_path / "a.xml", article(1, "Old"))
    ingest(file, to=shards)
    write_pubmed(file, article(2, "New"))
    with open_ingest([file], shards) as run:
        write_shard(run.jobs[0])
    assert len(list(shards.glob("*.parquet"))) == 2
    assert ingest(file, to=shards)["files_unchanged"] == 1
    assert texts(shards) == [("2", "New")]


def test_namesakes_in_other_folders_are_all_kept(tmp_path, shards):
    for day in (1, 2):
        ingest(write_pubmed(tmp_path / f"day{day}" / "a.xml", article(day, "Text")), to=shards)
    assert texts(shards) == [("1", "Text"), ("2", "Text")]


@pytest.mark.parametrize(("second", "warnings"), [("Other", 1), ("Same", 0)])
def test_namesakes_in_one_run_are_named_if_they_differ(tmp_path, shards, caplog, second, warnings):
    files = [tmp_path / "in" / year / "report.txt" for year in ("2020", "2021")]
    for file, text in zip(files, ("Same", second), strict=True):
        file.parent.mkdir(parents=True)
        file.write_text(text, encoding="utf-8")
    ingest(tmp_path / "in", to=shards)
    expected = f"{files[0]} and {files[1]} share a name but differ in content"
    assert [message.partition(" (")[0] for message in caplog.messages] == [expected] * warnings
    assert texts(shards) == sorted({("report", "Same"), ("report", second)})


def test_small_files_share_a_shard_and_are_still_tracked_one_by_one(tmp_path, shards):
    notes = write_notes(tmp_path / "notes", range(50))
    (notes / "broken.xml").write_text(f"<PubmedArticleSet>{article(7, 'Half')}", encoding="utf-8")
    report = ingest(notes, to=shards)
    assert (report["documents"], len(report["failed_files"])) == (50, 1)
    assert len(list(shards.glob("*.parquet"))) == 1

    (notes / "broken.xml").unlink()
    (notes / "000.txt").unlink()
    (notes / "007.txt").write_text("Corrected", encoding="utf-8")
    assert ingest(write_notes(notes, [50, 51]), to=shards)["files_ingested"] == 3
    expected = {f"{n:03}": f"Note {n}" for n in range(52)} | {"007": "Corrected"}
    assert texts(shards) == sorted(expected.items())
    assert len(list(shards.glob("*.parquet"))) == 2


def test_other_options_read_a_table_again(tmp_path, shards):
    file = tmp_path / "a.csv"
    file.write_text("key,left,right\nk,L,R\n", encoding="utf-8")
    for column in ("left", "right"):
        ingest(file, to=shards, id_column="key", text_column=column)
        assert texts(shards) == [("k", column[0].upper())]


def test_half_characters_and_odd_file_names_are_stored(tmp_path, shards):
    (tmp_path / "_a b.jsonl").write_text('{"id": "x", "text": "a \\ud800"}\n', encoding="utf-8")
    ingest(tmp_path, to=shards)
    assert texts(shards) == [("x", "a \ufffd")]
    assert ingest(tmp_path, to=shards)["files"] == 1


def test_a_truncated_file_is_named_and_not_marked_done(tmp_path, shards, run_crmt):
    inputs = tmp_path / "in"
    files = [write_pubmed(inputs / f"{n}.xml.gz", article(n, "Text")) for n in (1, 2, 3)]
    whole = files[1].read_bytes()
    files[1].write_bytes(whole[:-20])
    assert str(files[1]) in run_crmt("ingest", inputs, "-o", shards, status=1).stderr
    assert [pmid for pmid, _ in texts(shards)] == ["1", "3"]
    assert run_crmt("ingest", files[1], "-o", shards, status=2).stderr.count(str(files[1])) == 1
    files[1].write_bytes(whole)
    assert "1 ingested, 2 unchanged" in run_crmt("ingest", inputs, "-o", shards).stderr


def test_a_file_that_breaks_keeps_its_earlier_rows(tmp_path, shards):
    file = write_pubmed(tmp_path / "a.xml", article(1, "One"))
    ingest(file, to=shards)
    file.write_text("<PubmedArticleSet>", encoding="utf-8")
    assert [each["file"] for each in ingest(file, to=shards)["failed_files"]] == [str(file)]
    assert texts(shards) == [("1", "One")]


@pytest.mark.parametrize("damage", [flip_bytes, lambda path: path.write_bytes(b"PAR1")])
def test_a_damaged_shard_is_written_again(tmp_path, shards, damage):
    file = write_pubmed(tmp_path / "a.xml", article(1, "One"))
    ingest(file, to=shards)
    damage(next(shards.glob("*.parquet")))
    assert ingest(file, to=shards)["damaged_shards"] == []
    assert texts(shards) == [("1", "One")]


def test_a_shard_of_a_newer_format_is_refused(tmp_path, shards):
    file = write_pubmed(tmp_path / "a.xml", article(1, "One"))
    ingest(file, to=shards)
    shard = next(shards.glob("*.parquet"))
    pq.write_table(pq.read_table(shard).replace_schema_metadata({"crmt": '{"format": 2}'}), shard)
    before = snapshot(shards)
    with pytest.raises(CrmtError, match=r"format 2.*Upgrade crmt"):
        ingest(file, to=shards)
    assert snapshot(shards) == before


@pytest.mark.parametrize(
    ("path", "message"),
    [("absent.xml", "no such file"), ("-", "not a regular file"), ("gs://b/a", "only local")],
)
def test_a_mistaken_input_creates_nothing(shards, path, message):
    with pytest.raises(CrmtError, match=message):
        ingest(path, to=shards)
    assert not shards.exists()


def test_files_are_ordered_by_base_name_with_numbers_by_value():
    ordered = [
        *("/z/day2.xml", "/a/day10.xml", "/2/docs.xml", "/10/docs.xml"),
        *("/updatefiles/pubmed25n1300.xml.gz", "/baseline/pubmed26n0001.xml.gz"),
    ]
    assert sorted(set(ordered), key=source_order) == ordered


def test_a_file_of_an_unknown_kind_fails_only_if_it_is_named_or_alone(tmp_path, shards, caplog):
    (folder := tmp_path / "in").mkdir()
    (settings := folder / "settings.xml").write_text("<settings/>")
    assert len(ingest(folder, to=shards)["failed_files"]) == 1
    (note := folder / "a.txt").write_text("Rods")
    assert ingest(folder, to=shards)["failed_files"] == []
    assert (texts(shards), f"skipped {settings}" in caplog.text) == ([("a", "Rods")], True)
    assert len(ingest(note, settings, to=shards)["failed_files"]) == 1

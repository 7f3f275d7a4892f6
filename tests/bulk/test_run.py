import json
import os
import shutil
import signal
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import crmt
from crmt import CrmtError
from crmt.bulk.isolation import IsolatedAnnotator
from crmt.bulk.output import SCHEMAS
from crmt.bulk.run import open_run
from crmt.bulk.view import CurrentView
from crmt.bulk.worker import Worker, load_model
from crmt.formats._io.columns import ColumnChoice
from crmt.formats.reading import read_documents
from tests.bulk_helpers import (
    LIVER,
    NEURONS,
    NOTHING,
    article,
    batch,
    current_texts,
    deletion,
    flip_bytes,
    ingest,
    load_fragile_annotator,
    rows,
    snapshot,
    tables,
    write_pubmed,
)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def shards(tmp_path):
    inputs = tmp_path / "in"
    write_pubmed(inputs / "a.xml", article(1, NEURONS, abstract=f"😀 {LIVER}"), article(2, ""))
    write_pubmed(inputs / "b.xml", article(3, LIVER, version=2), deletion(9))
    write_pubmed(inputs / "c.xml", article(4, NOTHING))
    ingest(inputs, to=tmp_path / "shards")
    return tmp_path / "shards"


def own_shard(folder, name="own.parquet", **columns):
    folder.mkdir(exist_ok=True)
    pq.write_table(pa.table(columns), folder / name)
    return folder


def test_mentions_equal_those_of_annotate(tmp_path, shards, out):
    report = batch(shards, out)
    documents = list(crmt.load().annotate_many(read_documents(tmp_path / "in")))
    expected = [{"doc_id": d.id, **m.to_dict()} for d in documents for m in d.mentions]
    assert len(expected) >= 3
    assert rows(out / "mentions", *expected[0]) == expected
    assert list(CurrentView(out).documents()) == documents
    assert rows(out / "documents", "doc_id", "version", "mentions") == [
        {"doc_id": d.id, "version": d.metadata["version"], "mentions": len(d.mentions)}
        for d in documents
    ]
    assert (report["status"], report["mentions"]) == ("complete", len(expected))
    assert (report["documents_in"], report["documents_annotated"], report["deletions"]) == (4, 4, 1)
    assert json.loads((out / "report.json").read_bytes())["shards"] == report["shards"]


def test_each_piece_has_its_files_even_without_rows(tmp_path, out):
    own = own_shard(tmp_path / "own", id=range(3001), text=[""] * 3001)
    nothing = pa.array([], pa.string())
    report = batch(own_shard(own, "empty.parquet", id=nothing, text=nothing), out)
    assert (report["status"], report["documents_annotated"]) == ("complete", 3001)
    for table in ("mentions", "documents"):
        assert [pq.read_schema(path) for path in (out / table).iterdir()] == [SCHEMAS[table]] * 4
    assert [row["doc_id"] for row in rows(out / "documents")] == list(map(str, range(3001)))


def test_a_rerun_does_only_what_is_left(tmp_path, shards, out):
    assert batch(shards, out, pieces=1)["documents_unfinished"] == 2
    assert batch(shards, out)["run"]["documents"] == 2
    assert batch(shards, out)["run"]["documents"] == 0
    ingest(write_pubmed(tmp_path / "d.xml", article(5, LIVER)), to=shards)
    moved = shutil.copytree(shards, tmp_path / "moved")
    assert batch(moved, out)["run"]["documents"] == 1
    batch(shards, tmp_path / "undisturbed")
    assert tables(out) == tables(tmp_path / "undisturbed")


@pytest.mark.parametrize("table", ["mentions", "documents", "deletions"])
@pytest.mark.parametrize("damage", [os.unlink, partial(os.truncate, length=10), flip_bytes])
def test_a_lost_output_file_is_made_again(shards, out, table, damage):
    batch(shards, out)
    before = tables(out)
    damage(next((out / table).glob("b-*")))
    (out / table / ".b.parquet.0123456789ab.partial").write_bytes(b"half")
    assert batch(shards, out)["run"]["documents"] == 1
    assert tables(out) == before
    assert not list(out.rglob("*.partial"))


def test_a_damaged_hierarchy_is_written_again(shards, out):
    batch(shards, out)
    before = snapshot(out / "concepts")
    flip_bytes(out / "concepts" / "CL.parquet")
    assert batch(shards, out)["run"]["documents"] == 0
    assert snapshot(out / "concepts") == before


def test_a_changed_input_replaces_its_rows(tmp_path, shards, out):
    batch(shards, out)
    ingest(write_pubmed(tmp_path / "in" / "a.xml", article(7, LIVER)), to=shards)
    assert batch(shards, out)["run"]["documents"] == 1
    assert {row["doc_id"] for row in rows(out / "mentions")} == {"3", "7"}
    assert [row["doc_id"] for row in rows(out / "documents")] == ["7", "3", "4"]


def test_results_of_missing_shards_are_deleted_only_on_request(shards, out):
    batch(shards, out)
    next(shards.glob("a-*")).unlink()
    before = snapshot(out)
    with pytest.raises(CrmtError, match=r"results of a-.*--prune"):
        batch(shards, out)
    assert snapshot(out) == before
    batch(shards, out, prune=True)
    assert [row["doc_id"] for row in rows(out / "documents")] == ["3", "4"]


@pytest.mark.parametrize("readable", [True, False])
def test_a_namesake_in_another_folder_replaces_results_only_on_request(
    tmp_path, out, toy_model, readable
):
    first = own_shard(tmp_path / "2023", id=[1], text=["One"])
    second = own_shard(tmp_path / "2024", id=[2], text=["Two"])
    own_shard(second, "more.parquet", id=[3], text=["Three"])
    if not readable:
        os.truncate(second / "own.parquet", 10)
    for folder in (first, second):
        os.utime(folder / "own.parquet", (0, 0))
    batch(first, out, model=str(toy_model))
    moved = first.rename(tmp_path / "moved")
    assert batch(moved, out, model=str(toy_model))["run"]["documents"] == 0
    before = snapshot(out)
    with pytest.raises(CrmtError, match=r"own\.parquet, which came from .*moved.*--prune"):
        batch(second, out, model=str(toy_model))
    assert snapshot(out) == before
    batch(second, out, model=str(toy_model), prune=True)
    assert [row["doc_id"] for row in rows(out / "documents")] == (["3", "2"] if readable else ["3"])


@pytest.mark.parametrize("other", [{"sets": "CL"}, {"min_score": 0.99}])
def test_another_model_is_refused(shards, out, other):
    batch(shards, out, pieces=1)
    before = snapshot(out)
    with pytest.raises(CrmtError, match="another model"):
        batch(shards, out, **other)
    assert snapshot(out) == before


def test_a_second_run_at_the_same_time_is_refused(shards, out):
    with open_run(shards, out, "starter"), pytest.raises(CrmtError, match="another run"):
        batch(shards, out)


def test_a_worker_that_outlives_its_run_writes_nothing(shards, out):
    with open_run(shards, out, "starter") as run:
        orphan = Worker(run.assignment, load_model(run.assignment.model))
    with pytest.raises(CrmtError, match="does not see this run's lock"):
        orphan.process(run.pending[0])
    orphan.close()
    assert not (out / "mentions").exists()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("mentions/mine.parquet", "", "no manifest.json"),
        ("manifest.json", "{", "damaged"),
        ("manifest.json", '{"format": 2}', "format 2.*Upgrade crmt"),
    ],
)
def test_a_folder_that_is_not_understood_is_left_alone(shards, out, name, content, message):
    (out / name).parent.mkdir(parents=True)
    (out / name).write_text(content, encoding="utf-8")
    with pytest.raises(CrmtError, match=message):
        batch(shards, out)
    assert snapshot(out) == {out / name: content.encode()}


@pytest.mark.parametrize("damage", [flip_bytes, partial(os.truncate, length=100)])
def test_a_corrupt_shard_is_named_and_the_others_finish(tmp_path, shards, out, damage):
    corrupt = next(shards.glob("b-*"))
    damage(corrupt)
    report = batch(shards, out)
    assert report["status"] == "incomplete"
    assert [failure["shard"] for failure in report["failed_shards"]] == [corrupt.name]
    with pytest.raises(CrmtError, match=f"not finished.*{corrupt.name}"):
        CurrentView(out)
    assert list(current_texts(out, allow_incomplete=True)) == ["1", "2", "4"]
    ingest(tmp_path / "in", to=shards)
    assert batch(shards, out)["status"] == "complete"
    assert list(current_texts(out)) == ["1", "2", "3", "4"]


def raising(annotate):
    def annotate_or_raise(texts):
        if "poison" in texts:
            raise ValueError("too bitter")
        return annotate(texts)

    return annotate_or_raise


def test_a_failing_document_is_listed_and_fails_no_other(tmp_path, out):
    own = own_shard(tmp_path / "own", id=range(5), text=[NEURONS, "poison", None, LIVER, LIVER])
    for _ in range(2):
        report = batch(own, out, wrap=raising)
        assert report["status"] == "complete with failures"
        assert (report["documents_annotated"], report["documents_failed"]) == (3, 2)
        assert [(each["doc_id"], each["reason"]) for each in report["failed_documents"]] == [
            ("1", "ValueError: too bitter"),
            ("2", "its text is null"),
        ]
    annotator = crmt.load()
    assert [(d.id, d.mentions) for d in CurrentView(out).documents()] == [
        (key, annotator.annotate(text).mentions)
        for key, text in (("0", NEURONS), ("3", LIVER), ("4", LIVER))
    ]


def test_a_broken_worker_blames_no_document(shards, out):
    with pytest.raises(ZeroDivisionError):
        batch(shards, out, wrap=lambda _: lambda texts: 1 / 0)
    assert batch(shards, out)["status"] == "complete"


def test_a_full_gpu_blames_no_document(shards, out):
    import torch

    def crowded(annotate):
        def annotate_or_raise(texts):
            if texts != ["Neurons."]:
                raise torch.OutOfMemoryError
            return annotate(texts)

        return annotate_or_raise

    with pytest.raises(CrmtError, match=r"memory is full.*--gpus"):
        batch(shards, out, wrap=crowded)
    assert batch(shards, out)["status"] == "complete"


def test_a_document_that_kills_the_process_is_listed(tmp_path, out):
    own = own_shard(tmp_path / "own", id=[1, 2], text=["fine", "poison"])
    report = batch(own, out, wrap=lambda _: IsolatedAnnotator(load_fragile_annotator))
    assert report["documents_annotated"] == 1
    assert [(each["doc_id"], each["reason"]) for each in report["failed_documents"]] == [
        ("2", f"CrashError: it ends the annotating process (exit {-signal.SIGKILL})")
    ]


def test_own_shards_with_named_columns(tmp_path, out):
    own = own_shard(tmp_path / "own", key=[7], head=[NEURONS], body=[LIVER], year=[2001])
    with pytest.raises(CrmtError, match=r"own\.parquet: .*'key', 'head'.*--id-column"):
        batch(own, out)
    with pytest.raises(CrmtError, match=r"'year' holds int64.*--text-column"):
        batch(own, out, columns=ColumnChoice("key", "year"))
    assert not out.exists()
    batch(own, out, columns=ColumnChoice("key", "head,body"))
    assert current_texts(out, years=(2001, 2001)) == {"7": f"{NEURONS}\n{LIVER}"}
    with pytest.raises(CrmtError, match="columns key and head, body"):
        batch(own, out, columns=ColumnChoice("key", "head"))

    own_shard(own, key=[8], head=[LIVER], body=[None])
    with pytest.raises(CrmtError, match="changed since it was annotated"):
        current_texts(out)
    batch(own / "own.parquet", out, columns=ColumnChoice("key", "head,body"))
    assert current_texts(out) == {"8": LIVER}
    assert {row["doc_id"] for row in rows(out / "mentions")} == {"8"}


def test_a_real_update_file_gives_what_annotate_gives(real_data, tmp_path, out):
    file = real_data / "pubmed" / "pubmed21n1298.xml.gz"
    assert ingest(file, to=tmp_path / "shards")["records"] == 20_788 + 20
    report = batch(tmp_path / "shards", out, sets="CL,PR")
    # Five PMIDs have a second version.
    counted = [report[key] for key in ("documents_annotated", "repeats", "deletions")]
    assert counted == [20_788, 0, 20]
    expected = crmt.load(sets="CL,PR").annotate_many(read_documents(file))
    for exported, annotated in zip(CurrentView(out).documents(), expected, strict=True):
        assert exported == annotated

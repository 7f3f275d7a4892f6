import json
import shutil
from collections import Counter

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crmt
from crmt import CrmtError
from crmt.bulk.concepts import Hierarchies
from crmt.bulk.export import export
from crmt.bulk.files import write_parquet
from crmt.bulk.view import CurrentView
from crmt.formats.reading import read_documents
from crmt.formats.writing import FORMATS, write_documents
from crmt.storage.folder import open_folder
from tests.bulk_helpers import (
    LIVER,
    NEURONS,
    NOTHING,
    article,
    batch,
    current_texts,
    deletion,
    ingest,
    rows,
    snapshot,
    write_pubmed,
)

NEURON = "CL:0000540"
TEXTS = {"1": NOTHING, "3": f"{NEURONS} {NEURONS}", "4": NEURONS, "5": LIVER}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """The update is ingested and annotated before the file that it updates."""
    folder = tmp_path_factory.mktemp("view")
    update = write_pubmed(
        folder / "pubmed26n0002.xml",
        *(article(1, TEXTS["1"]), article(5, TEXTS["5"], year=2026), deletion(2)),
    )
    baseline = write_pubmed(
        folder / "pubmed26n0001.xml",
        *(article(1, NEURONS), article(2, NEURONS)),
        *(article(3, TEXTS["3"], year=1999), article(4, TEXTS["4"], year="")),
    )
    for file in (update, baseline):
        ingest(file, to=folder / "shards")
        batch(folder / "shards", folder / "out")
    return folder / "out"


def mentions(out, **options):
    return pa.concat_tables(CurrentView(out, **options).mention_tables()).to_pylist()


def test_replaced_and_deleted_records_are_left_out(out):
    assert current_texts(out) == TEXTS
    assert {row["doc_id"] for row in rows(out / "mentions")} == {"1", "2", "3", "4", "5"}
    assert {(row["doc_id"], row["year"]) for row in mentions(out)} == {
        *(("3", 1999), ("4", None), ("5", 2026))
    }


def test_the_records_left_out_are_counted(tmp_path, caplog, toy_model):
    """Neither a deletion itself nor a document that failed for want of an id is among them."""
    shards, out = tmp_path / "shards", tmp_path / "out"
    first = write_pubmed(tmp_path / "1.xml", *(article(n, "Old") for n in (1, 2, 3)), deletion(4))
    second = write_pubmed(
        tmp_path / "2.xml", article(1, "New"), article(4, "Back"), deletion(2), deletion(9)
    )
    ingest(first, second, to=shards)
    pq.write_table(pa.table({"id": [None, "5"], "text": ["No id", "Own"]}), shards / "own.parquet")
    batch(shards, out, model=str(toy_model))
    with caplog.at_level("INFO", "crmt"):
        assert export(CurrentView(out), "jsonl", str(tmp_path / "current.jsonl")) == 4
    assert caplog.messages.count("records left out as replaced or deleted: 2") == 1


events = st.lists(st.tuples(st.integers(1, 3), st.integers(1, 3), st.booleans()), max_size=7)


def current(versions):
    return {pmid: text for (pmid, _), text in sorted(versions.items()) if text}


@settings(max_examples=15)
@given(st.lists(events, min_size=1, max_size=3), st.randoms(use_true_random=False))
def test_any_history_in_any_order_gives_the_highest_versions_left(
    tmp_path_factory, history, random
):
    folder = tmp_path_factory.mktemp("history")
    versions, files = {}, []
    for number, file_events in enumerate(history, start=9):
        records, own = [], {}
        for place, (pmid, version, deleted) in enumerate(file_events):
            own[str(pmid), version] = text = None if deleted else f"File {number}, record {place}"
            records.append(
                article(pmid, text, version=version) if text else deletion(pmid, version)
            )
        files.append(write_pubmed(folder / f"n{number}.xml", *records))
        assert {each.id: each.text for each in read_documents(files[-1])} == current(own)
        versions |= own
    random.shuffle(files)
    for file in files:
        ingest(file, to=folder / "shards")
    batch(folder / "shards", folder / "out", sets="CL")
    assert current_texts(folder / "out") == current(versions)


def test_a_file_can_come_between_two_that_share_a_shard(tmp_path):
    inputs = tmp_path / "in"
    for number in range(0, 60, 2):
        write_pubmed(inputs / f"{number}.xml", article(number // 20, f"File {number}"))
    ingest(inputs, to=tmp_path / "shards")
    write_pubmed(inputs / "21.xml", article(0, "Later"), article(1, "Earlier"))
    ingest(inputs, to=tmp_path / "shards")
    batch(tmp_path / "shards", tmp_path / "out", sets="CL")
    assert current_texts(tmp_path / "out") == {"0": "Later", "1": "File 38", "2": "File 58"}


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        ({"years": (1999, 1999)}, ["3"]),
        ({"years": (2020, None)}, ["1", "5"]),
        ({"years": (None, 2020)}, ["3", "1"]),
        ({"concepts": NEURON}, ["3", "4"]),
        ({"concepts": "http://purl.obolibrary.org/obo/CL_0000540", "years": (0, None)}, ["3"]),
        ({"sets": "GO_CC"}, ["3", "4", "1", "5"]),
    ],
)
def test_filters_choose_documents(out, options, ids):
    assert list(current_texts(out, **options)) == ids


def test_filters_choose_mentions(out):
    everything = mentions(out)
    best = max(row["score"] for row in everything)
    for options, wanted in (
        ({"sets": "cl"}, lambda row: row["set"] == "CL"),
        ({"min_score": best}, lambda row: row["score"] == best),
        ({"concepts": [NEURON]}, lambda row: row["concept"] == NEURON),
    ):
        assert [] != mentions(out, **options) == list(filter(wanted, everything)) != everything


def test_descendants_come_from_the_stored_hierarchy(out):
    parent = crmt.load().concept(NEURON).parents[0]
    assert current_texts(out, concepts=parent) == {}
    assert list(current_texts(out, concepts=parent, descendants=True)) == ["3", "4"]


def test_descendants_follow_every_path_and_mirrored_ids(tmp_path):
    parents = {"SO_EXT:1": ["SO_EXT:3"], "SO:2": ["SO_EXT:1"], "SO_EXT:3": ["SO:9", "SO:2"]}
    table = pa.table({"id": [*parents, "SO:4"], "parents": [*parents.values(), ["SO:9"]]})
    table = table.append_column("label", table["id"])
    folder = open_folder(tmp_path)
    write_parquet(folder, "concepts/SO_EXT.parquet", table)
    for descendants, ids in ((False, ["SO_EXT:1"]), (True, list(parents))):
        chosen = Hierarchies(folder).choose(["SO_EXT"], ["SO:1"], descendants=descendants)
        assert chosen["SO_EXT"].to_pylist() == ids


def test_counts(out, tmp_path):
    export(CurrentView(out), "counts", str(tmp_path / "counts.tsv"))
    header, *lines = (tmp_path / "counts.tsv").read_text(encoding="utf-8").splitlines()
    assert header == "set\tconcept\tlabel\tmentions\tdocuments"
    assert f"CL\t{NEURON}\tneuron\t3\t2" in lines
    totals = {(c[0], c[1]): int(c[3]) for c in (line.split("\t") for line in lines)}
    assert totals == Counter((row["set"], row["concept"]) for row in mentions(out))
    assert list(totals.values()) == sorted(totals.values(), reverse=True)


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_is_written_as_annotate_writes_it(out, tmp_path, format):
    view = CurrentView(out)
    annotated = crmt.load().annotate_many(view.documents())
    write_documents(annotated, format, tmp_path / "a" / "result", sets=view.sets)
    assert export(view, format, str(tmp_path / "b" / "result")) == 4
    if format == "xlsx":  # A workbook holds the time at which it was written.
        assert pd.read_excel(tmp_path / "a" / "result").equals(
            pd.read_excel(tmp_path / "b" / "result")
        )
        return
    assert sorted(snapshot(tmp_path / "a").values()) == sorted(snapshot(tmp_path / "b").values())


def test_mentions_need_no_shards_and_moved_shards_can_be_named(out, tmp_path):
    export(CurrentView(out, shards=tmp_path), "mentions", str(tmp_path / "m.parquet"))
    assert pq.read_table(tmp_path / "m.parquet").to_pylist() == mentions(out)
    with pytest.raises(CrmtError, match=r"not found.*--shards"):
        current_texts(out, shards=tmp_path)
    moved = shutil.copytree(out.parent / "shards", tmp_path / "moved")
    assert current_texts(out, shards=moved) == TEXTS


def test_an_export_never_overwrites_what_it_reads(out):
    shard = next((out.parent / "shards").glob("*.parquet"))
    for target in (out / "manifest.json", out / "mentions" / "more.parquet", shard):
        with pytest.raises(CrmtError, match="being read"):
            export(CurrentView(out), "mentions", str(target))


def test_the_command(out, run_crmt):
    result = run_crmt("export", out, "--year", "1990-2000", "--concept", NEURON)
    document = json.loads(result.stdout)
    assert (document["id"], document["text"]) == ("3", TEXTS["3"])
    assert [mention["spans"] for mention in document["mentions"]] == [[[0, 7]], [[28, 35]]]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--year", "2020-2010"], "2015-2020"),
        (["--concept", "CL:404"], "no concept 'CL:404'"),
        (["--sets", "DOID"], "no set 'DOID'"),
        (["--descendants"], "needs a --concept"),
    ],
)
def test_a_mistake_overwrites_nothing(out, tmp_path, run_crmt, flags, message):
    target = tmp_path / "result.jsonl"
    target.write_bytes(b"earlier")
    assert message in run_crmt("export", out, "-o", target, *flags, status=2).stderr
    assert target.read_bytes() == b"earlier"

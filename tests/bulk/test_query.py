"""Queries over the output of an annotator that finds a fixed list of words."""

import csv
import math
import re
from xml.etree import ElementTree

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crmt import CrmtError, CurrentView
from crmt.bulk import view as view_module
from crmt.bulk.export import export, write_rows
from crmt.bulk.files import write_parquet
from crmt.bulk.output import MENTION_FIELDS
from crmt.bulk.spans import with_sentences
from crmt.storage.folder import open_folder
from tests.bulk_helpers import article, batch, deletion, ingest, write_pubmed

# Id, label and parents. The labels are the words that are found.
CONCEPTS = {
    "CL": [
        ("CL:1", "neural unit", []),
        ("CL:2", "neuron", ["CL:1"]),
        ("CL:3", "astrocyte", ["CL:1", "CL:5"]),
        ("CL:4", "liver cell", []),
        ("CL:5", "support unit", []),
    ],
    "UBERON": [
        ("U:0", "organ", []),
        ("U:1", "brain", ["U:0"]),
        ("U:2", "cortex", ["U:1"]),
        ("U:3", "liver", ["U:0"]),
    ],
}
TEXTS = {
    1: (2020, "A neuron of the brain. Another neuron of the brain. The liver was spared."),
    2: (2020, "We cut the cortex. Each neuron and astrocyte lived."),
    3: (2021, "The brain had an astrocyte and a neuron."),
    4: (2021, "One liver cell died."),
    5: ("", "Every neuron needs a brain."),
}


def find_labels(texts):
    found = [
        (number, match.start(), name, concept, label, [match.span()], label, 1 - number / 10)
        for number, text in enumerate(texts)
        for name, concepts in CONCEPTS.items()
        for concept, label, _ in concepts
        for match in re.finditer(label, text)
    ]
    schema = pa.schema([("document", pa.int32()), *MENTION_FIELDS])
    rows = [dict(zip(schema.names, (row[0], *row[2:]), strict=True)) for row in sorted(found)]
    return pa.Table.from_pylist(rows, schema)


def annotate(folder):
    records = [article(pmid, text, year=year) for pmid, (year, text) in TEXTS.items()]
    outdated = article(4, "A neuron of the liver."), article(9, "A neuron of the liver.")
    write_pubmed(folder / "in" / "1.xml", *records[:2], *outdated)
    write_pubmed(folder / "in" / "2.xml", *records[2:], deletion(9))
    ingest(folder / "in", to=folder / "shards")
    batch(folder / "shards", folder / "out", sets="CL,UBERON", wrap=lambda _: find_labels)
    for name, concepts in CONCEPTS.items():
        table = pa.table(list(zip(*concepts, strict=True)), ["id", "label", "parents"])
        write_parquet(open_folder(folder / "out"), f"concepts/{name}.parquet", table)
    return folder / "out"


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return annotate(tmp_path_factory.mktemp("query"))


@pytest.fixture(scope="module", autouse=True)
def a_chunk_for_each_piece():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(view_module, "_CHUNK_PIECES", 1)
        yield


def cells(table, *columns):
    return [tuple(row.values()) for row in table.select(columns).to_pylist()]


def pairs(out, filters=(), sets=("CL", "UBERON"), **options):
    table = CurrentView(out, **dict(filters)).pairs(*sets, **options)
    return cells(table, "a", "b", "documents", *(["year"] if "by" in options else []))


def test_pairs_in_a_sentence_count_documents_and_a_nested_mention_is_none(out):
    assert CurrentView(out).pairs("cl", "UBERON").to_pylist() == [
        {"a": "CL:2", "a_label": "neuron", "b": "U:1", "b_label": "brain", "documents": 3},
        {"a": "CL:3", "a_label": "astrocyte", "b": "U:1", "b_label": "brain", "documents": 1},
    ]


def test_pairs_in_a_document(out):
    assert pairs(out, within="document") == [
        *(("CL:2", "U:1", 3), ("CL:2", "U:2", 1), ("CL:2", "U:3", 1)),
        *(("CL:3", "U:1", 1), ("CL:3", "U:2", 1)),
    ]
    assert pairs(out, within="document", top=2) == [("CL:2", "U:1", 3), ("CL:2", "U:2", 1)]
    assert pairs(out, within="document", min_documents=3) == [("CL:2", "U:1", 3)]


def test_two_concepts_of_one_set_pair_up_once(out):
    assert pairs(out, sets=("CL", "CL")) == [("CL:2", "CL:3", 2)]


def test_pairs_by_year(out):
    assert pairs(out, by="year") == [
        *(("CL:2", "U:1", 1, year) for year in (2020, 2021, None)),
        ("CL:3", "U:1", 1, 2021),
    ]


def test_rolled_up_pairs_count_a_document_once_under_each_ancestor(out):
    assert pairs(out, within="document", roll_up=1)[:2] == [("CL:1", "U:1", 4), ("CL:5", "U:1", 2)]
    assert pairs(out, roll_up=["UBERON=0", 9]) == [("CL:2", "U:0", 3), ("CL:3", "U:0", 1)]
    assert pairs(out, roll_up="CL:5") == [("CL:5", "U:1", 1)]
    assert pairs(out, roll_up="CL:0000000") == [("CL:0000000", "U:1", 3)]


def test_the_association_is_normalised_pointwise_mutual_information(out):
    view, columns = CurrentView(out), ("a_documents", "b_documents", "npmi")
    assert cells(view.pairs("CL", "UBERON", association=True), *columns) == [
        (4, 3, round(math.log((3 / 5) / (4 / 5 * 3 / 5)) / -math.log(3 / 5), 4)),
        (2, 3, round(math.log((1 / 5) / (2 / 5 * 3 / 5)) / -math.log(1 / 5), 4)),
    ]
    by_year = view.pairs("CL", "UBERON", association=True, by="year")
    assert cells(by_year, *columns) == [(2, 1, 0), (1, 1, 1), (1, 1, 1), (1, 1, 1)]


def test_evidence_is_the_sentences_of_the_surest_documents(out):
    table = CurrentView(out).pairs("CL", "UBERON", within="document", evidence=2)
    quotes = [[tuple(quote.values()) for quote in own] for own in table["evidence"].to_pylist()]
    assert quotes[:2] == [
        [("1", "Another neuron of the brain."), ("3", TEXTS[3][1])],
        [("2", "We cut the cortex. ... Each neuron and astrocyte lived.")],
    ]


def test_filters_apply_and_concepts_limit_only_their_own_set(out):
    assert pairs(out, {"years": (2021, None)}) == [("CL:2", "U:1", 1), ("CL:3", "U:1", 1)]
    assert pairs(out, {"concepts": "CL:5", "descendants": True}) == [("CL:3", "U:1", 1)]
    assert pairs(out, {"all_of": "U:3"}) == [("CL:2", "U:1", 1)]
    assert pairs(out, {"years": (1900, 1900)}, association=True, evidence=1) == []


@pytest.mark.parametrize(
    ("concepts", "descendants", "ids"),
    [
        (["CL:2", "U:1"], False, "135"),
        (["CL:2", "CL:3", "U:1"], False, "3"),
        (["CL:2", "CL:3", "U:1"], True, "23"),
        (["CL:0000000", "U:3"], True, "14"),
    ],
)
def test_documents_with_all_of_several_concepts(out, concepts, descendants, ids):
    view = CurrentView(out, all_of=concepts, descendants=descendants)
    assert view.document_table()["doc_id"].to_pylist() == list(ids)


def test_counts_by_year_and_rolled_up(out):
    counts = CurrentView(out, sets="UBERON").counts(by="year", roll_up="U:1")
    assert counts.column_names == ["set", "concept", "label", "year", "mentions", "documents"]
    assert cells(counts, "label", "year", "mentions", "documents") == [
        *(("brain", 2020, 3, 2), ("brain", 2021, 1, 1), ("brain", None, 1, 1))
    ]


def test_output_without_stored_sentences_gives_the_same_pairs(out, tmp_path):
    old = annotate(tmp_path)
    for file in (old / "mentions").iterdir():
        pq.write_table(pq.read_table(file).drop_columns(["sentence_start", "sentence_end"]), file)
    tables = [CurrentView(each).pairs("CL", "UBERON", evidence=3) for each in (old, out)]
    assert tables[0] == tables[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sets": ("CL", "DISEASE")}, "no set 'DISEASE'"),
        ({"sets": ("CL", "all")}, "stands for 2 sets"),
        ({"within": "page"}, "sentence or document"),
        ({"by": "month"}, "Say year"),
        ({"roll_up": "PR=1"}, "no set 'PR'"),
        ({"roll_up": "CL:404'; --"}, "no concept"),
        ({"evidence": 101}, "0 to 100"),
    ],
)
def test_mistakes_are_named(out, options, message):
    with pytest.raises(CrmtError, match=message):
        pairs(out, **options)


@pytest.mark.parametrize("by", [None, "year"])
def test_counts_are_drawn(out, tmp_path, by):
    export(CurrentView(out), "counts", str(tmp_path / "chart.svg"), by=by)
    assert ElementTree.parse(tmp_path / "chart.svg").getroot().tag.endswith("svg")
    assert "CL: neuron (CL:2)" in (tmp_path / "chart.svg").read_text()


def test_tables_are_written_as_their_extension_says(out, tmp_path):
    table = CurrentView(out).pairs("CL", "UBERON", evidence=1, top=1)
    for suffix in ("csv", "xlsx", "parquet"):
        write_rows(table, tmp_path / f"pairs.{suffix}")
    assert pq.read_table(tmp_path / "pairs.parquet").to_pylist() == table.to_pylist()
    row = ["CL:2", "neuron", "U:1", "brain", 3, "1: Another neuron of the brain."]
    assert pd.read_csv(tmp_path / "pairs.csv").to_numpy().tolist() == [row]
    assert pd.read_excel(tmp_path / "pairs.xlsx").to_numpy().tolist() == [row]


def test_the_command(out, tmp_path, run_crmt):
    flags = ["--pairs", "UBERON,CL", "--by", "year", "--evidence", 1, "--year", 2020]
    run_crmt("query", out, *flags, "-o", tmp_path / "pairs.tsv")
    with (tmp_path / "pairs.tsv").open(newline="") as file:
        assert list(csv.reader(file, delimiter="\t")) == [
            ["a", "a_label", "b", "b_label", "documents", "year", "evidence"],
            ["U:1", "brain", "CL:2", "neuron", "1", "2020", "1: Another neuron of the brain."],
        ]
    listed = run_crmt("query", out, "--all-of", "CL:3,U:1").stdout
    assert listed == "doc_id\tyear\tjournal\n3\t2021\tMade-up Letters\n"
    assert ".xlsx" in run_crmt("query", out, *flags, "-o", "pairs.png", status=2).stderr
    assert "needs --pairs" in run_crmt("query", out, "--evidence", 1, status=2).stderr


SENTENCES = st.sampled_from(["A neuron fired.", "The 😀 brain slept.", "Nothing happened."])


@given(documents=st.lists(st.lists(SENTENCES, max_size=4), max_size=4))
def test_each_mention_gets_the_bounds_of_its_sentence(documents):
    texts = [" ".join(sentences) for sentences in documents]
    mentions = find_labels(texts)
    table = with_sentences(mentions, texts, mentions["document"].to_numpy())
    for row in table.to_pylist():
        start, end = row["sentence_start"], row["sentence_end"]
        assert start <= row["spans"][0][0] < end
        assert texts[row["document"]][start:end] in documents[row["document"]]

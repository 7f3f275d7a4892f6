"""Overrides, negation and mapping in finished output, which must be as `annotate` gives them."""

import json

import pyarrow.parquet as pq
import pytest

import crmt
from crmt import CrmtError, CurrentView
from crmt.bulk.export import export
from tests.bulk_helpers import LIVER, NEURONS, article, batch, ingest, write_pubmed

SETS = "CL,UBERON"
NEURON, HEPATOCYTE, BRAIN = "CL:0000540", "CL:0000182", "UBERON:0000955"


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corrections")
    texts = NEURONS, LIVER, "There was no evidence of neurons in the brain."
    write_pubmed(folder / "a.xml", *(article(n, text) for n, text in enumerate(texts)))
    ingest(folder / "a.xml", to=folder / "shards")
    batch(folder / "shards", folder / "out", sets=SETS, negation=True)
    (folder / "rules.csv").write_text(
        f"action,text,concept,set\nblock,livers,,\nlink,neuron,{HEPATOCYTE},\n"
    )
    (folder / "map.tsv").write_text(
        f"subject_id\tpredicate_id\tobject_id\n{BRAIN}\tskos:exactMatch\tMA:168\n"
    )
    return folder / "out"


def pairs(out, **options):
    table = CurrentView(out, **options).pairs("CL", "UBERON")
    return [(row["a"], row["b"], row["documents"]) for row in table.to_pylist()]


def test_a_corrected_and_mapped_view_is_what_annotate_gives(out):
    options = {
        "overrides": out.parent / "rules.csv",
        "map_to": "ma",
        "mappings": out.parent / "map.tsv",
    }
    documents = list(CurrentView(out, **options).documents())
    assert documents == list(
        crmt.load(sets=SETS, negation=True, **options).annotate_many(documents)
    )
    assert [
        [(m.concept, m.negated, m.mapped) for m in each.mentions] for each in documents[:2]
    ] == [
        [(HEPATOCYTE, False, ()), (BRAIN, False, ("MA:168",))],
        [(HEPATOCYTE, False, ())],
    ]
    assert documents[2].mentions[0].negated


def test_queries_see_overrides_before_any_filter(out):
    assert pairs(out) == [(NEURON, BRAIN, 2), (HEPATOCYTE, "UBERON:0002107", 1)]
    corrected = {"overrides": out.parent / "rules.csv", "min_score": {"CL": 1}}
    assert (
        pairs(out, **corrected)
        == pairs(out, **corrected, concepts=HEPATOCYTE)
        == [(HEPATOCYTE, BRAIN, 2)]
    )


def test_negated_mentions_can_be_left_out(out, tmp_path):
    assert (NEURON, BRAIN, 1) in pairs(out, negated=False)
    batch(out.parent / "shards", tmp_path / "plain", sets="CL")
    assert CurrentView(tmp_path / "plain").further == []
    with pytest.raises(CrmtError, match="batch --negation"):
        CurrentView(tmp_path / "plain", negated=False)


def test_tables_have_the_further_columns(out, tmp_path):
    view = CurrentView(out, concepts=BRAIN, map_to="MA", mappings=out.parent / "map.tsv")
    export(view, "mentions", str(tmp_path / "m.parquet"))
    first = pq.read_table(tmp_path / "m.parquet").to_pylist()[0]
    assert (first["negated"], first["mapped"]) == (False, ["MA:168"])
    export(view, "counts", str(tmp_path / "counts.tsv"))
    assert (tmp_path / "counts.tsv").read_text().splitlines()[1].endswith("brain\t2\t2\tMA:168")
    with pytest.raises(CrmtError, match="being read"):
        export(view, "counts", str(out.parent / "map.tsv"))


def test_an_unknown_id_is_refused_by_its_row(out, tmp_path):
    (tmp_path / "rules.csv").write_text("action,text,concept\nblock,brain,\nlink,cell,CL:404\n")
    with pytest.raises(CrmtError, match=r"row 3: .*CL:404"):
        CurrentView(out, overrides=tmp_path / "rules.csv")


def test_the_commands_take_the_flags(out, run_crmt):
    flags = ["--overrides", out.parent / "rules.csv", "--no-negated", "--min-score", "UBERON=0.1"]
    result = run_crmt("export", out, *flags, "--map", "MA", "--mappings", out.parent / "map.tsv")
    mentions = json.loads(result.stdout.splitlines()[0])["mentions"]
    assert [(m["concept"], m["mapped"]) for m in mentions] == [
        (HEPATOCYTE, []),
        (BRAIN, ["MA:168"]),
    ]
    assert (
        f"{HEPATOCYTE}\thepatocyte\t{BRAIN}\tbrain\t1"
        in run_crmt("query", out, "--pairs", SETS, *flags).stdout
    )

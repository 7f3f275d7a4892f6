"""A `batch` into the output of other sets, other overrides or an earlier starter."""

import shutil

import pytest

from crmt import CrmtError, CurrentView
from crmt.model import folder as model_folder
from tests.bulk_helpers import (
    LIVER,
    NEURONS,
    NOTHING,
    article,
    batch,
    deletion,
    ingest,
    tables,
    write_pubmed,
)
from tests.jobs import logging_to


@pytest.fixture
def shards(tmp_path):
    write_pubmed(
        tmp_path / "in" / "a.xml", article(1, NEURONS, abstract=LIVER), article(2, NOTHING)
    )
    write_pubmed(tmp_path / "in" / "b.xml", article(3, LIVER), deletion(9))
    write_pubmed(tmp_path / "in" / "c.xml", article(4, NEURONS))
    ingest(tmp_path / "in", to=tmp_path / "shards")
    return tmp_path / "shards"


def recording(seen):
    """A wrapper that notes the texts which go through the whole model."""
    return lambda annotate: lambda texts: seen.extend(texts) or annotate(texts)


def assert_as_if_new(shards, out, **options):
    batch(shards, out.with_name("new"), **options)
    assert tables(out) == tables(out.with_name("new"))


def test_only_an_added_set_runs_even_after_an_interruption(shards, tmp_path):
    out, seen, sets = tmp_path / "out", [], "CL,NCBITaxon,UBERON"
    batch(shards, out, sets="CL,UBERON")
    next((out / "mentions").glob("c-*")).unlink()
    assert batch(shards, out, sets=sets, pieces=1, wrap=recording(seen))["status"] == "incomplete"
    with pytest.raises(CrmtError, match="not finished"):
        CurrentView(out)
    assert batch(shards, out, sets=sets, wrap=recording(seen))["status"] == "complete"
    assert seen == [NEURONS]  # The piece whose earlier results were lost.
    assert set(tables(out)["mentions"]["set"].to_pylist()) == set(sets.split(","))
    assert_as_if_new(shards, out, sets=sets)


def test_a_changed_starter_redoes_the_output_and_never_mixes_results(
    shards, tmp_path, toy_model, monkeypatch, caplog
):
    out = tmp_path / "out"
    with monkeypatch.context() as patch:
        patch.setattr(model_folder, "STARTER", toy_model)
        batch(shards, out, sets="CL")
    other = shutil.copytree(out, tmp_path / "other")
    with logging_to(caplog):
        assert batch(shards, out, pieces=1)["documents_unfinished"] == 2
    assert any("the starter model has changed" in message for message in caplog.messages)
    with pytest.raises(CrmtError, match="not finished"):
        CurrentView(out)
    assert tables(out)["documents"]["doc_id"].to_pylist() == ["1", "2"]
    assert batch(shards, out)["run"]["documents"] == 2
    assert_as_if_new(shards, out)
    assert (out / "concepts/CL.parquet").read_bytes() == (
        tmp_path / "new/concepts/CL.parquet"
    ).read_bytes()
    with pytest.raises(CrmtError, match="another model"):
        batch(shards, other, model=str(model_folder.STARTER))


def rules(folder, *rows):
    (folder / "rules.csv").write_text("\n".join(["action,text,concept,set", *rows, ""]))
    return folder / "rules.csv"


THANKS, NO_LIVER = "link,thanks,CL:0000540,", "block,Livers,,"


@pytest.mark.parametrize(
    ("before", "after", "redone"),
    [
        ([], ["link,we thank,CL:0000540,"], [NOTHING]),
        ([THANKS], [], [NOTHING]),
        ([THANKS], [THANKS, NO_LIVER], [f"{NEURONS}\n{LIVER}", LIVER]),
        ([], ["block,,cl_0000540,"], [f"{NEURONS}\n{LIVER}", NEURONS]),
        ([NO_LIVER], [], [f"{NEURONS}\n{LIVER}", NOTHING, LIVER, NEURONS]),
    ],
)
def test_changed_overrides_redo_only_the_documents_that_they_touch(
    shards, tmp_path, before, after, redone
):
    out, seen, options = tmp_path / "out", [], {"sets": "CL,UBERON", "negation": True}
    batch(shards, out, overrides=rules(tmp_path, *before), **options)
    earlier = tables(out)
    run = batch(shards, out, overrides=rules(tmp_path, *after), wrap=recording(seen), **options)[
        "run"
    ]
    assert seen == redone
    assert (run["documents"], run["documents_taken_over"]) == (len(redone), 4 - len(redone))
    assert tables(out) != earlier
    assert_as_if_new(shards, out, overrides=rules(tmp_path, *after), **options)


def test_forgotten_overrides_and_other_negation_are_refused(shards, tmp_path):
    batch(shards, tmp_path / "out", sets="CL", overrides=rules(tmp_path, THANKS))
    with pytest.raises(CrmtError, match=r"made with --overrides .*rules\.csv"):
        batch(shards, tmp_path / "out", sets="CL")
    with pytest.raises(CrmtError, match="--negation"):
        batch(shards, tmp_path / "out", sets="CL", overrides=tmp_path / "rules.csv", negation=True)

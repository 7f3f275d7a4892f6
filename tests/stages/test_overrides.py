import json

import openpyxl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crmt
from crmt import CrmtError
from crmt.stages.override_file import read_rules
from crmt.stages.overrides import Overrides
from crmt.stages.wordings import Wordings
from crmt.text.batch import Batch

NEURON, ASTROCYTE, RETINA = "CL:0000540", "CL:0000127", "UBERON:0000966"
TEXT = "Astrocytes and neurons of the retina. Rod and cone photoreceptors need one neuron."


@pytest.fixture
def rules(tmp_path):
    def write(*rows):
        path = tmp_path / "fixes.csv"
        path.write_text("\n".join(["action,text,concept,set", *rows]), encoding="utf-8")
        return path

    return write


def found(path, text=TEXT, sets="CL,UBERON"):
    mentions = crmt.load(sets=sets, overrides=path).annotate(text).mentions
    return [(mention.text, mention.concept) for mention in mentions]


@pytest.mark.parametrize(
    ("row", "dropped"),
    [
        ("block,NEURONS,,", ["neurons", "neuron"]),
        (f"block,,{NEURON},", ["neurons", "neuron"]),
        ("Block,,cl_0000127,cl", ["Astrocytes"]),
        ("block,,http://purl.obolibrary.org/obo/UBERON_0000966,", ["retina"]),
        (f"block,neuron,{NEURON},", ["neurons", "neuron"]),
        (f"block,neuron,{ASTROCYTE},", []),
        ("block,retina,,CL", []),
        ("block,rod photoreceptors,,", ["Rod ... photoreceptors"]),
        ("block,,GO:0006915,", []),
        ("block,neuron,,PR", []),
    ],
)
def test_block_drops_a_wording_a_concept_or_both_together(rules, row, dropped):
    before = found(None)
    assert set(dropped) <= {text for text, _ in before}
    assert found(rules(row)) == [each for each in before if each[0] not in dropped]


def test_link_adds_a_wording_and_changes_a_link(rules):
    path = rules(f"link,star cell,{ASTROCYTE},", f"link,rod photoreceptor,{NEURON},CL")
    assert found(path, "Star-cells lie by rod and cone photoreceptors.") == [
        ("Star-cells", ASTROCYTE),
        ("rod ... photoreceptors", NEURON),
        ("cone photoreceptors", "CL:0000573"),
    ]
    assert found(rules(f"link,neuron,{ASTROCYTE},"), "A neuron.") == [("neuron", ASTROCYTE)]


@pytest.mark.parametrize("wording", ["rad52Δ", "IFN-\u0263"])
def test_a_wording_is_found_in_mended_text(wording):
    batch = Batch([f"Both {wording} cells."])
    (match,) = Wordings([wording]).find(batch)
    assert batch.tokens["end"][match["end"] - 1] == len(f"Both {wording}")


def test_link_replaces_what_it_covers_and_leaves_a_longer_mention(rules):
    path = rules(f"link,giant neuron,{ASTROCYTE},", f"link,ganglion cell,{NEURON},")
    assert found(path, "Giant neurons and retinal ganglion cells.", "CL") == [
        ("Giant neurons", ASTROCYTE),
        ("retinal ganglion cells", "CL:0000740"),
        ("ganglion cells", NEURON),
    ]
    assert found(rules(f"link,poly(A),{NEURON},"), "(the poly(A))", "CL") == [("poly(A)", NEURON)]


def matches(wording, text):
    batch = Batch([text])
    tokens = batch.tokens
    rows = Wordings([wording]).find(batch).tolist()
    return [text[tokens["start"][start] : tokens["end"][end - 1]] for start, end, _ in rows]


@pytest.mark.parametrize(
    ("wording", "text"),
    [
        ("TNF-alpha receptor", "TNFα receptors"),
        ("TNFalpha receptor", "TNF alpha receptor"),
        ("tumour cell", "Tumor-cells"),
        ("Pax6", "PAX-6"),
        ("RGC", "RGCs"),
        ("was", "WAS"),
        ("Sjögren's cell", "Sjogren’s cell"),
        ("type II cell", "type 2 cells"),
        ("leukemia, acute", "leukaemia, acute"),
        ("CD8+ T cell", "CD8+ T-cells"),
    ],
)
def test_a_wording_matches_its_variants(wording, text):
    assert matches(wording, f"See ({text}) here") == [text]


@pytest.mark.parametrize(
    ("wording", "text"),
    [
        ("WAS", "it was"),
        ("AIDS", "AID"),
        ("Asa", "as a rule"),
        ("Pax", "Pax6"),
        ("rat", "rate"),
        ("heart attack", "the heart, attack"),
        ("heart attack", "the heart. Attack"),
        ("CD8+ T cell", "CD8 T cell"),
    ],
)
def test_a_wording_does_not_match_other_words(wording, text):
    assert matches(wording, text) == []


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    st.text("abSTé2α+ -/", min_size=1, max_size=12).filter(
        lambda t: t[0].isalnum() and t[-1].isalnum()
    )
)
def test_any_wording_is_found_as_it_was_typed(wording):
    assert wording in matches(wording, f"😀 ({wording}), then")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["hide,x,,"], "row 2: the action is 'hide'"),
        (["link,x,,", "block,,,CL"], "row 2: link needs .*; row 3: block needs"),
        (["block,x,,", "link,x,CL:99,"], "row 3: the model has no concept 'CL:99'"),
        (["block,x,,CELLS"], "row 2: there is no set 'CELLS', only CL, UBERON, CHEBI"),
        ([f"link,x,{NEURON},UBERON"], "row 2: the set UBERON has no concept"),
        ([f"link,X cell,{NEURON},", f"link,x-cells,{ASTROCYTE},"], "row 3: .*conflicts with row 2"),
        ([f"link,xy,{NEURON},", "block,XY,,", "block,Xy,,"], r"row 2: .*row 4 \(block 'Xy'\)"),
        ([f"block,,{NEURON},", f"link,x,{NEURON},"], "row 3: .*conflicts with row 2"),
    ],
)
def test_faults_are_refused_by_row(rules, rows, message):
    with pytest.raises(CrmtError, match=f"fixes.csv, {message}"):
        found(rules(*rows))


def test_a_table_is_read_as_people_save_it(tmp_path):
    rows = [
        ["Fixes of May"],
        [],
        ["Set", " Concept", "TEXT", "Action", "Why"],
        [],
        ["", NEURON, "x, y", "LINK ", "mine"],
    ]
    (tmp_path / "a.csv").write_text("\r\n".join(map(";".join, rows)), encoding="utf-16")
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    for name in ("a.csv", "a.xlsx"):
        [rule] = read_rules(tmp_path / name)
        assert (*rule[:4], rule.row) == ("link", "x, y", NEURON, "", 5)
    (tmp_path / "b.csv").write_text("block,neuron,,\n")
    with pytest.raises(CrmtError, match="needs a header"):
        read_rules(tmp_path / "b.csv")


def test_a_finished_table_gets_the_blocks_and_changed_links_of_a_new_run(rules):
    path = rules(f"link,neuron,{ASTROCYTE},", "block,astrocyte,,", f"block,,{RETINA},")
    plain = crmt.load(sets="CL,UBERON")
    concepts = {name: plain.concept_table(name) for name in plain.sets}
    overrides, before = Overrides(read_rules(path), concepts), plain.annotate_table([TEXT, TEXT])
    assert overrides.apply(before) == crmt.load(sets="CL,UBERON", overrides=path).annotate_table(
        [TEXT, TEXT]
    )
    assert overrides.apply(before) != before
    assert overrides.apply(before[:0]) == pa.Table.from_pylist([], before.schema)
    Overrides(read_rules(rules("block,,GO:1,", "block,x,,PR")), concepts)
    with pytest.raises(CrmtError, match="no concept 'CL:1'"):
        Overrides(read_rules(rules("block,,CL:1,")), concepts)


def test_the_fingerprint_follows_the_rules_and_not_their_order(rules):
    def fingerprint(*rows):
        return crmt.load(sets="CL", overrides=rules(*rows)).fingerprint

    assert fingerprint() == crmt.load(sets="CL").fingerprint != fingerprint("block,a,,")
    assert fingerprint("block,a,,", "block,b,,") == fingerprint("block,b,,", "block,a,,")


def test_explain_names_the_rules(rules, run_crmt):
    path = rules(f"link,neuron,{ASTROCYTE},", "block,retina,,")
    options = ("--text", "Neurons of the retina.", "--sets", "CL,UBERON", "--overrides", path)
    record = json.loads(run_crmt("annotate", *options, "--explain").stdout)
    [linked], [blocked] = record["mentions"], record["blocked"]
    assert [each["concept"] for each in linked["candidates"]][:2] == [ASTROCYTE, NEURON]
    assert linked["candidates"][0]["reasons"] == [f"{path}, row 2: link 'neuron' to {ASTROCYTE}"]
    assert blocked["candidates"][0]["reasons"][0] == f"{path}, row 3: block 'retina'"


def test_each_set_may_have_its_own_threshold(run_crmt):
    def sets(min_score):
        mentions = crmt.load(sets="CL,UBERON", min_score=min_score).annotate(TEXT).mentions
        return {mention.set for mention in mentions}

    assert sets({"cl": 1}) == sets({"UBERON": 0.1, "all": 1}) == {"UBERON"}
    options = ("annotate", "--text", TEXT, "--sets", "CL,UBERON", "--min-score")
    record = json.loads(run_crmt(*options, "cl=0.1,PR=0.5", "--min-score", "1").stdout)
    assert {mention["set"] for mention in record["mentions"]} == {"CL"}
    assert "not P or SET=P" in run_crmt(*options, "CL=2", status=2).stderr
    with pytest.raises(CrmtError, match="no set 'CELL'"):
        sets({"CELL": 0.5})

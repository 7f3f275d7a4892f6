import csv
import json

import openpyxl
import pytest

import crmt
from crmt import CrmtError

TERMS = """
D:1|disease||
D:2|Parkinson disease|Parkinson's disease|D:1
D:3|parkinsonism||D:1
D:4|acute myeloid leukemia|AML|D:1
D:5|Angelman syndrome|AS|D:1
D:6|ankylosing spondylitis|AS|D:1
D:7|CD8-positive, alpha-beta T cell lymphoma||D:8
D:8|lymphoma||D:1
D:9|CD4-positive, alpha-beta T cell lymphoma||D:8
D:10|Wilson disease||D:1
"""


@pytest.fixture(scope="module")
def model(tmp_path_factory, run_crmt):
    folder = tmp_path_factory.mktemp("grounding")
    stanzas = ["format-version: 1.2"]
    for line in TERMS.strip().splitlines():
        id, name, synonym, parent = line.split("|")
        lines = ["[Term]", f"id: {id}", f"name: {name}", f"xref: MSH:X{id[2:]}"]
        lines += [f'synonym: "{synonym}" EXACT []'] * bool(synonym) + [f"is_a: {parent}"] * bool(
            parent
        )
        stanzas.append("\n".join(lines))
    (folder / "d.obo").write_text("\n\n".join(stanzas))
    run_crmt("ontology", "add", folder / "d.obo", "--model", folder / "model", "--set", "D")
    return folder / "model"


@pytest.fixture(scope="module")
def annotator(model):
    return crmt.load(model)


NAMES = {
    "leukaemia, acute myeloid": "D:4",
    "accute myloid leukemia": "D:4",
    "Parkinsons": "D:2",
    " WILSON ": "D:10",
    "CD8+ T cell lymphomas": "D:7",
    "lymphoma, NOS": "D:8",
    "lymphoma (relapsed)": "D:8",
    "kitchen table": None,
    "the": None,
    "?": None,
    "\ud83d": None,
    "": None,
    "lymphoma " * 200: None,
}


def test_a_name_gets_its_concept_or_none(annotator):
    found = list(annotator.ground_many(NAMES))
    assert [each[0].concept if each else None for each in found] == list(NAMES.values())
    assert found == [annotator.ground(name) for name in NAMES]
    assert list(annotator.ground_many([None, float("nan")])) == [[], []]
    assert annotator.ground("lymphoma")[0].score > annotator.ground("lymphomma")[0].score


def test_the_context_says_what_an_abbreviation_means(annotator):
    assert {each.concept for each in annotator.ground("AS")} == {"D:5", "D:6"}
    for concept, name in (("D:5", "Angelman syndrome"), ("D:6", "Ankylosing spondylitis")):
        assert annotator.ground("AS", f"😀 {name} (AS) is rare.", top=1)[0].concept == concept
    assert annotator.ground("AML", "A text without it.")[0].concept == "D:4"


def test_only_in_a_text_may_another_word_stand_for_the_sets_usual_last_one(annotator):
    assert annotator.ground("Wilson trouble", "She had Wilson trouble.")[0].concept == "D:10"
    assert annotator.ground("Wilson trouble") == []


def test_overrides_and_mapping_apply(model, tmp_path):
    (tmp_path / "o.csv").write_text("action,text,concept\nblock,AS,D:5\nlink,shaking palsy,D:2\n")
    annotator = crmt.load(model, overrides=tmp_path / "o.csv", map_to="MESH")
    assert [each.concept for each in annotator.ground("AS")] == ["D:6"]
    assert annotator.ground("Shaking palsies") == [
        ("D", "D:2", "Parkinson disease", 1, ("MESH:X2",))
    ]


def test_concepts_are_found_by_cross_reference_and_have_relatives(annotator):
    assert annotator.concept("mesh:X7") == annotator.concept("d_7") == annotator.concept("D:7")
    assert (annotator.concept("D:7").id, annotator.concept("MESH:X77")) == ("D:7", None)
    assert [each.id for each in annotator.ancestors("D:7")] == ["D:8", "D:1"]
    assert [each.id for each in annotator.descendants("D:1")][-2:] == ["D:7", "D:9"]
    with pytest.raises(CrmtError, match="no concept 'D:99'"):
        annotator.ancestors("D:99")


def test_lines_are_names_whatever_commas_they_have(model, run_crmt):
    names = ["leukaemia, acute myeloid", "table, kitchen"]
    output = run_crmt("ground", "--model", model, "--top", 1, input="\r\n\r\n".join(names)).stdout
    first, second = map(json.loads, output.splitlines())
    assert [list(each) for each in first["candidates"]] == [["set", "concept", "label", "score"]]
    assert second == {"name": names[1], "candidates": []}


def test_a_spreadsheet_comes_back_with_new_columns(model, run_crmt, tmp_path):
    rows = [["No", "Diagnosis", "Score"], ["007", "wilsons disease", "-0.50"], ["8", "", "=1+1"]]
    (tmp_path / "in.csv").write_text("\n".join(map(";".join, rows)))
    options = ("ground", tmp_path / "in.csv", "--model", model, "--column", "diagnosis", "-o")
    run_crmt(*options, tmp_path / "out.csv")
    header, first, second = csv.reader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert header == [*rows[0], "crmt_concept", "crmt_label", "crmt_set", "crmt_score"]
    assert (first[:5], second) == (
        [*rows[1], "D:10", "Wilson disease"],
        ["8", "", "'=1+1", *[""] * 4],
    )
    run_crmt(*options, tmp_path / "out.xlsx")
    _, first, second = openpyxl.load_workbook(tmp_path / "out.xlsx").active.values
    assert (first[:4], second[:3]) == (("007", "wilsons disease", -0.5, "D:10"), (8, None, "=1+1"))
    assert "overwrite an input" in run_crmt(*options, tmp_path / "in.csv", status=2).stderr
    assert "Choose with --column" in run_crmt(*options[:4], status=2).stderr

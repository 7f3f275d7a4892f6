import pytest

from crmt import CrmtError, Mention
from crmt.formats.bionlp import read_mentions
from tests.format_samples import save

TEXT = "rod and cone cells"


def test_spans_in_any_order_with_a_stray_semicolon_and_relations(tmp_path):
    lines = "T1\tCL:1 13 18;0 3;\trod ... cells\r\nR1\tpart Arg1:T1 Arg2:T2\n\nT2\tCL:2 8 18\n"
    assert read_mentions(save(tmp_path, "a.bionlp", lines), TEXT, "CL") == [
        Mention("CL", "CL:1", "", ((0, 3), (13, 18)), "rod ... cells"),
        Mention("CL", "CL:2", "", ((8, 18),), "cone cells"),
    ]


def test_brat_concepts_come_from_normalisations_then_notes_then_types(tmp_path):
    lines = (
        "N1\tReference T1 CL:1\trod cell\nT1\tCell 0 3;13 18\trod cells\n"
        "T2\tCell 8 12\tcone\n#1\tAnnotatorNotes T2\tCL:2\n"
        "T3\tCell 0 4\tcell\n#2\tAnnotatorNotes T3\tcheck: is it?\nA1\tNegated T3\n"
    )
    found = read_mentions(save(tmp_path, "a.ann", lines), TEXT, "CL")
    assert [(each.concept, each.label, each.text) for each in found] == [
        ("CL:1", "rod cell", "rod ... cells"),
        ("CL:2", "", "cone"),
        ("Cell", "", "cell"),  # the file's own words, because its offsets are wrong
    ]


def test_a_broken_line_is_located(tmp_path):
    path = save(tmp_path, "a.bionlp", "T1\tCL:1 0 3\trod\nT2\tCL:1 zero 3\trod\n")
    with pytest.raises(CrmtError, match=r"a\.bionlp, line 2"):
        read_mentions(path, TEXT, "CL")

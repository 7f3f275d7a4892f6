import pytest

from crmt.text.abbreviations import SHORT
from crmt.text.batch import Batch


def short_forms(*texts):
    batch = Batch(texts)

    def quote(start, end):
        return batch.text[batch.tokens[start]["start"] : batch.tokens[end - 1]["end"]]

    return [
        (quote(i, form["end"]), quote(form["other_start"], form["other_end"]))
        for i, form in enumerate(batch.forms)
        if form["role"] == SHORT
    ]


def test_a_short_form_is_known_before_and_after_its_definition_singular_or_plural():
    found = short_forms("RGC loss. We saw retinal ganglion cells (RGCs). Each RGC died.")
    assert found == [(short, "retinal ganglion cells") for short in ("RGC", "RGCs", "RGC")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It binds interleukin-6 (IL-6) well", ("IL-6", "interleukin-6")),
        ("the inner nuclear layer (INL; arrows)", ("INL", "inner nuclear layer")),
        ("We blocked APP (amyloid precursor protein).", ("APP", "amyloid precursor protein")),
        ("Scale: 1 mm; SC, Sertoli cell; arrows, debris.", ("SC", "Sertoli cell")),
    ],
)
def test_definitions(text, expected):
    assert short_forms(text) == [expected]


@pytest.mark.parametrize(
    "text",
    [
        "as shown in some mice in the home cage (Smith 2001)",
        "a role in the lens (Li et al.)",
        "We saw the retina. Ganglion cells (RGC) died.",
        "an increase (data not shown)",
        "(AB) opens the text",
    ],
)
def test_what_defines_nothing(text):
    assert short_forms(text) == []


def test_a_definition_stays_in_its_document():
    assert short_forms("stem cell (SC)", "SC") == [("SC", "stem cell")]

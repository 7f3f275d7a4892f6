import lxml.html
import pandas as pd
import pytest

import crmt
from crmt import CrmtError, Document, Mention
from crmt.formats._io.sections import join_sections

TEXTS = ["Astrocytes and neurons.", None, "", float("nan"), "Rod and cone photoreceptors."]


@pytest.fixture(scope="module")
def annotator():
    return crmt.load(sets="CL")


def test_a_series_keeps_its_index_and_missing_values_have_no_mentions(annotator):
    frame = annotator.annotate_frame(pd.Series(TEXTS, pd.Index([*"abcda"], name="pmid")))
    assert (frame.index.name, list(frame.index)) == ("pmid", [*"aaaa"])
    assert frame[["text", "start", "end"]].values.tolist()[1:3] == [
        ["neurons", 15, 22],
        ["Rod ... photoreceptors", 0, 27],
    ]
    empty = annotator.annotate_frame(pd.Series([None], dtype="string"))
    assert (len(empty), list(empty)) == (0, list(frame))


def test_a_frames_text_is_in_the_columns_named_or_in_the_usual_ones(annotator):
    index = pd.MultiIndex.from_tuples([("x", 1), ("y", 2)])
    data = pd.DataFrame(
        {"Title": ["Neurons", None], "Abstract": [pd.NA, "Astrocytes"], "n": 1}, index
    )
    assert annotator.annotate_frame(data)["text"].to_dict() == {
        ("x", 1): "Neurons",
        ("y", 2): "Astrocytes",
    }
    assert list(annotator.annotate_frame(data, "Title")["text"]) == ["Neurons"]
    with pytest.raises(CrmtError, match="no column 'body', only 'Title'"):
        annotator.annotate_frame(data, ["Title", "body"])
    with pytest.raises(CrmtError, match="say which column"):
        annotator.annotate_frame(data.set_axis([*"abc"], axis=1))


@pytest.mark.parametrize(
    ("texts", "advice"),
    [
        ("neurons", "call annotate$"),
        (pd.DataFrame({"neurons": ["a"]}), "annotate_frame"),
        (TEXTS, "item 1"),
    ],
)
def test_what_is_no_list_of_texts_is_refused(annotator, texts, advice):
    for method in (annotator.annotate_table, annotator.annotate_many):
        with pytest.raises(TypeError, match=advice):
            list(method(texts))


def test_a_mention_has_its_sentence_and_section(annotator):
    parts = [("title", "😀 On neurons"), ("RESULTS", "Few died. E. coli killed astrocytes! Why?")]
    document = annotator.annotate(join_sections("1", parts))
    assert [(document.section(m), document.sentence(m)) for m in document.mentions] == [
        ("title", "😀 On neurons"),
        ("RESULTS", "E. coli killed astrocytes!"),
    ]
    plain = annotator.annotate("neurons")
    assert plain.section(plain.mentions[0]) is None


def test_a_document_draws_itself_and_its_text_stays_text():
    text = '<b>rod & "cone" cells</b>'
    rod = Mention("CL", "<i>", '"><img>', ((3, 6), (16, 21)), "rod ... cells")
    drawn = lxml.html.fromstring(Document("1", text, (rod,))._repr_html_())
    assert [each.text for each in drawn.iter("mark")] == ["rod", "cells"]
    assert drawn.text_content() == text.replace("cells", "cells<i>")
    assert {each.tag for each in drawn.iter()} == {"div", "mark", "sup"}


def test_spacy_gets_overlapping_mentions_in_span_groups():
    spacy = pytest.importorskip("spacy")
    import crmt.integrations.spacy  # noqa: F401

    nlp = spacy.blank("en")
    nlp.add_pipe("crmt", config={"sets": "CL,UBERON", "negation": True})
    text = "😀 No retinal ganglion cells."
    for doc in (nlp(text), next(nlp.pipe([text, ""]))):
        assert [(each.text, each.label_, each.kb_id_) for each in doc.spans["crmt"]] == [
            ("retinal ganglion", "UBERON", "UBERON:0001792"),
            ("retinal ganglion cells", "CL", "CL:0000740"),
        ]
    stored = spacy.tokens.Doc(nlp.vocab).from_bytes(doc.to_bytes())
    assert [each["negated"] for each in stored.spans["CL"].attrs["mentions"]] == [True]

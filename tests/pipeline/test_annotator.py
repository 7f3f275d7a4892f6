import pytest
from hypothesis import given
from hypothesis import strategies as st

import crmt
from crmt.document import covered_text
from crmt.pipeline import annotator as annotator_module
from crmt.pipeline import windows

PIECES = [
    *("neurons", "motor", "and", "sensory", "T cells", "in the", "liver", "We counted"),
    *("embryonic stem cells (ESCs)", "ESCs", "“", "TNF-α", "😀", "e\u0301", "\u2010", "\ud800"),
    *(" ", " ", " ", "  ", "\u00a0", "\r\n", ". ", "(", ")", ",", "\0"),
]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30).map(" ".join)


@pytest.fixture(scope="module")
def annotator(toy_model):
    return crmt.load(toy_model, sets="CL,UBERON")


def found(annotator, text):
    return [(m.concept, m.text) for m in annotator.annotate(text).mentions]


def test_a_mention_has_its_id_label_and_offsets(annotator):
    first, second = annotator.annotate("We counted neurons in the liver.").mentions
    assert (first.set, first.concept, first.label) == ("CL", "CL:0000540", "neuron")
    assert (first.spans, second.spans) == (((11, 18),), ((26, 31),))
    assert 0.5 < first.score <= 1


def test_a_coordination_holds_two_concepts(annotator):
    assert found(annotator, "Both motor and sensory neurons were lost.") == [
        ("CL:0000100", "motor ... neurons"),
        ("CL:0000101", "sensory neurons"),
    ]


def test_a_concept_that_training_lacked_is_found_by_its_name(annotator):
    assert found(annotator, "Loss of the gene enlarged the spleen.") == [
        ("UBERON:0002106", "spleen")
    ]


def test_a_name_that_the_ontology_lacks_gets_no_link(annotator):
    assert found(annotator, "We counted neutrophils in the livid thymus of each animal.") == []


@pytest.mark.parametrize("separator", ["-", "\u2010", "\u2011", "–", "\u00a0", "  ", "\u2009"])
def test_variants_of_a_hyphen_or_space_change_nothing(annotator, separator):
    def results(between):
        text = f"In mutants, T{between}cells failed to reach the spinal{between}cord."
        return [(m.concept, m.score) for m in annotator.annotate(text).mentions]

    assert results(separator) == results(" " if separator.isspace() else "-")
    assert len(results(" ")) == 2


@pytest.mark.parametrize(
    "text", ["", " \n\t", "x" * 5000, "(" * 5000, "a(B) " * 2000, "1;" * 200_000], ids=len
)
def test_odd_texts_have_no_mentions(annotator, text):
    assert annotator.annotate(text) == crmt.Document("0", text)


def test_no_mention_reaches_across_half_a_character(annotator):
    assert found(annotator, "We counted nerve\udca0cells in the liver.") == [
        ("UBERON:0002107", "liver")
    ]


def test_a_mention_at_the_end_of_a_long_text(annotator):
    text = "Samples were kept on ice. " * 40_000 + "Loss of the gene enlarged the liver"
    assert annotator.annotate(text).mentions[-1].spans == ((len(text) - 5, len(text)),)


@given(st.lists(TEXTS, max_size=4))
def test_mentions_quote_their_text_whatever_else_is_in_the_batch(annotator, texts):
    for document, text in zip(annotator.annotate_many(texts), texts, strict=True):
        assert document.mentions == annotator.annotate(text).mentions
        assert all(m.text == covered_text(text, m.spans) for m in document.mentions)
        assert [m.start for m in document.mentions] == sorted(m.start for m in document.mentions)


def test_rows_count_through_several_batches(annotator, monkeypatch):
    monkeypatch.setattr(windows, "BATCH_DOCUMENTS", 2)
    texts = ["These neurons divide slowly.", ""] * 3
    assert annotator.annotate_table(texts)["document"].to_pylist() == [0, 2, 4]
    assert annotator.annotate_table([]).schema == annotator_module.MENTION_SCHEMA


@pytest.mark.parametrize("between", [" ", "\n", "\r\n\r\n"])
def test_a_very_long_text_is_cut_between_sentences(annotator, monkeypatch, between):
    text = between.join(["We counted motor neurons in the spinal cord."] * 40)
    whole = [(m.concept, m.spans, m.text) for m in annotator.annotate(text).mentions]
    monkeypatch.setattr(windows, "WINDOW_CHARACTERS", 111)
    mentions = annotator.annotate(text).mentions
    assert [(m.concept, m.spans, m.text) for m in mentions] == whole
    assert tuple(each.mention for each in annotator.explain(text)) == mentions
    assert len(whole) == 80


def test_documents_keep_their_ids_and_metadata(annotator):
    source = crmt.Document("a", "These neurons divide slowly.", metadata={"year": 2001})
    first, second = annotator.annotate_many([source, "text"])
    assert (first.id, first.metadata, len(first.mentions), second.id) == (
        "a",
        {"year": 2001},
        1,
        "1",
    )


@pytest.mark.parametrize("documents", ["one text", [None], [b"bytes"]])
def test_other_types_are_refused(annotator, documents):
    with pytest.raises(TypeError):
        list(annotator.annotate_many(documents))


def test_a_set_is_annotated_alike_with_and_without_the_others(annotator, toy_model):
    text = "We counted motor neurons in the spinal cord."
    alone = crmt.load(toy_model, sets="uberon")
    assert alone.annotate(text).mentions == annotator.annotate(text).mentions[1:]
    assert alone.fingerprint != annotator.fingerprint


def test_explanations_follow_the_mentions(annotator):
    text = "The liver held fewer nerve cells after treatment."
    liver, cells = annotator.explain(text)
    assert (liver.mention, cells.mention) == annotator.annotate(text).mentions
    assert cells.candidates[0][:3] == ("CL:0000540", "neuron", cells.mention.score)
    assert "an exact synonym" in cells.candidates[0].reasons[0]
    assert liver.candidates[0].reasons[0] == "the text is the concept's name"


def test_concepts_by_id_and_by_name(annotator):
    neuron = annotator.concept("http://purl.obolibrary.org/obo/CL_0000540")
    assert (neuron.id, neuron.synonyms) == ("CL:0000540", ("nerve cell",))
    assert annotator.search("Neurons")[0] == neuron
    assert annotator.concept("CL:1") is None

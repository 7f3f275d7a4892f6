"""The rules of language, on a ranker that would believe any match."""

import numpy as np
import pytest

from crmt.components.lookup import name_spans
from crmt.components.ranker.candidates import STEMS
from crmt.components.ranker.features import gather_candidates
from crmt.components.ranker.linker import Ranker
from crmt.components.ranker.settings import Limits
from crmt.components.ranker.setup import Setup
from crmt.components.ranker.vetoes import Vetoes
from crmt.ontology.index import Index
from crmt.ontology.memory import Lexicons, build_memory
from crmt.ontology.terms import Ontology, Synonym, Term
from crmt.pipeline.mentions import mention_table
from crmt.pipeline.windows import Window
from crmt.text.batch import MARK, Batch


def term(names):
    label, *others = names.split("|")
    synonyms = [Synonym(s.lstrip("~"), "RELATED" if s[0] == "~" else "EXACT") for s in others]
    return Term(f"X:{label}", label, tuple(synonyms))


def found(text, *concepts, symbols=False, doubted=(), rival=None, rules=True, floor=0.0):
    """Each mention's text and label. `doubted` wordings get a score of 0.1, and others 0.9."""
    index = Index.build(Ontology({each.id: each for each in map(term, concepts)}))
    batch, lexicons = Batch([text]), Lexicons(index.names, build_memory([], index))
    if rival:
        start = text.index(rival)
        batch.mentions["Y"] = np.array(
            [(*batch.token_range(0, (start, start + len(rival))), 1, 1)], MARK
        )
    limits = Limits(follows_definitions=rules, follows_lists=rules, unseen_floor=floor)
    setup = Setup(limits, vetoes=Vetoes(symbols) if rules else None, reads=("Y",))
    spans = np.unique(name_spans(batch, lexicons, 0.9))
    pool = gather_candidates(batch, spans, index, lexicons, setup)
    own = pool.spans[pool.candidates["span"]]
    bounds = zip(
        batch.tokens["start"][own["start"]], batch.tokens["end"][own["end"] - 1], strict=True
    )
    is_doubted = np.array([text[a:b] in doubted for a, b in bounds], bool)
    is_doubted |= (pool.candidates["fit"] < STEMS) | (own["gap_start"] < own["end"])
    scores = np.where(is_doubted, 0.1, 0.9) + pool.features["words"] / 1000
    ranker = Ranker(None, None, None, setup)
    chosen = ranker.choose(
        batch, pool, ranker.revise(batch, index, pool, scores, 0.3), 0.3
    ).chosen()
    table, _ = mention_table(batch, {"X": (index, chosen)}, [Window(0, 0, text)])
    return list(zip(table["text"].to_pylist(), table["label"].to_pylist(), strict=True))


@pytest.mark.parametrize(
    ("text", "concept", "symbols"),
    [
        ("An intensive care unit (ICU) was built. The ICU is new.", "icuin|ICU", False),
        ("An intensive care unit (ICU) was built. The ICU is new.", "icuin|ICU", True),
        ("The odds were low.", "oculodigital dysplasia|ODD", False),
        ("These were the last.", "These", False),
        ("All criteria were met.", "MET", True),
        ("The vaccine was given.", "vaccinia", False),
        ("Its rating was high.", "rat", False),
        ("A corneal graft.", "heloma|corn", False),
        ("Ethanal was added.", "ethane", False),
        ("A digital record.", "Digitalis", False),
        ("As shown (Okapia, 1999). Okapia was right.", "Okapia", False),
        ("An MRI was taken.", "cyren|~MRI", True),
        ("Some NaCl was added.", "sodium|Na", False),
        ("MERS-CoV spread.", "mersin|MERS", True),
        ("It was non-small cell carcinoma.", "small cell carcinoma", False),
    ],
)
def test_a_chance_match_is_ruled_out(text, concept, symbols):
    assert found(text, concept, rules=False)
    assert found(text, concept, symbols=symbols) == []


@pytest.mark.parametrize(
    ("text", "concept", "symbols", "mention"),
    [
        ("A neuronal marker.", "neuron", False, "neuronal"),
        ("It was transcribed.", "transcription", False, "transcribed"),
        ("Dopamine fell.", "dopamine|Dopamine", False, "Dopamine"),
        ("Loss of retinoblastoma (Rb) function.", "RB1|Rb", True, "Rb"),
        ("We stained for Nodal in embryos.", "NODAL", True, "Nodal"),
    ],
)
def test_a_real_mention_is_not(text, concept, symbols, mention):
    assert [text for text, _ in found(text, concept, symbols=symbols)] == [mention]


def test_a_definition_does_not_bring_back_a_piece_of_a_longer_name():
    text = "Middle East respiratory syndrome (MERS) is caused by MERS-CoV."
    assert [text for text, _ in found(text, "Middle East respiratory syndrome")][1:] == ["MERS"]


def test_a_suspended_hyphen_starts_no_longer_name():
    assert found("Both TNF-, and LPS-induced death.", "TNF", symbols=True) == [("TNF", "TNF")]


def test_two_joined_symbols_both_count():
    assert found("The BCR-ABL fusion.", "BCR", "ABL", symbols=True) == [
        ("BCR", "BCR"),
        ("ABL", "ABL"),
    ]


def test_a_symbol_gives_way_to_a_set_that_spells_it_better():
    assert found("Rats had CCl4 daily.", "CCL4", symbols=True) == [("CCl4", "CCL4")]
    assert found("Rats had CCl4 daily.", "CCL4", symbols=True, rival="CCl4") == []
    assert found("Serum CCL4 rose.", "CCL4", symbols=True, rival="CCL4") == [("CCL4", "CCL4")]


def test_a_greek_letter_is_not_the_latin_one_where_each_has_its_concept():
    concepts = "B cell", "islet cell|beta cell"
    assert found("Both β-cells and B cells.", *concepts) == [
        ("β-cells", "islet cell"),
        ("B cells", "B cell"),
    ]


def test_a_definition_decides_what_its_short_form_means():
    text = "Multiple sclerosis (MS) is chronic. MS relapses."
    labels = [label for _, label in found(text, "mitral stenosis|MS", "multiple sclerosis")]
    assert labels == ["multiple sclerosis"] * 3


def test_a_short_form_may_have_a_prefix_for_a_word_before_the_name():
    text = "Rat stromal cells (rSCs) grew. The rSCs died."
    assert [text for text, _ in found(text, "stromal cell")] == ["stromal cells", "rSCs", "rSCs"]


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("JAK1/2 inhibitors", ["JAK1", "JAK2"]),
        ("IL-4, -5 and -13 rose", ["IL-4", "IL-5", "IL-13"]),
        ("B and T cells", ["B cell", "T cell"]),
        ("JAK1 in 2 patients", ["JAK1"]),
    ],
)
def test_shorthand_names_every_item(text, labels):
    concepts = "JAK1", "JAK2", "IL-4", "IL-5", "IL-13", "B cell", "T cell"
    assert sorted(label for _, label in found(text, *concepts)) == sorted(labels)


def test_a_shortened_genus_is_the_one_that_the_text_writes_out():
    text = "Streptomyces albus grew, and S. albus spread."
    concepts = "Styrax albus", "Streptomyces albus", "Sus albus"
    assert found(text, *concepts, doubted=["S. albus"])[1] == ("S. albus", "Streptomyces albus")


def test_a_bracket_closes():
    assert found("Some copper(II) was left.", "copper(II)") == [("copper(II)", "copper(II)")]


def test_a_technical_name_counts_although_no_corpus_had_it():
    text, names = "The tartrate went in the cup.", ("tartrate", "cup")
    assert found(text, *names, doubted=names) == []
    assert ("tartrate", "tartrate") in found(text, *names, doubted=names, floor=0.4)

import pytest
from pydantic import ValidationError

from crmt.baselines.furrer.dictionary import Dictionary, DictionarySettings, token_concepts
from crmt.baselines.furrer.rules import Rules
from crmt.components.stored import StoredPart
from crmt.components.training_set import TrainingSet
from crmt.document import Document, Mention
from crmt.ontology.index import Index
from crmt.ontology.terms import Ontology, Synonym, Term
from crmt.text.batch import Batch

NAMES = [
    *("TGFbeta", "polarization", "neuron", "stem cell", "embryonic stem cell", "cell line"),
    *("MICE", "Shh", "ISA", "annealing activity", "testis"),
]
TERMS = [Term(f"X:{n}", name) for n, name in enumerate(NAMES)]
TERMS.insert(0, Term("X:99", "nerve", synonyms=(Synonym("neuron"), Synonym("fibre", "RELATED"))))
INDEX = Index.build(Ontology({term.id: term for term in TERMS}))


def labels(chosen):
    return INDEX.concepts["label"].take(chosen.concepts).to_pylist()


@pytest.mark.parametrize(
    ("text", "rules", "expected"),
    [
        ("", {}, []),
        ("TGF-β and polarisation", {"stemming": False}, ["TGFbeta", "polarization"]),
        ("neuronal", {}, ["neuron"]),
        ("neuronal neurons", {"stemming": False}, ["neuron"]),
        ("neurons", {"stop_words": ["Neuron"]}, []),
        ("embryonic stem cell lines", {}, ["embryonic stem cell", "cell line"]),
        ("embryonic stem cells", {"nested": True}, ["embryonic stem cell", "stem cell"]),
        ("the stem. Cell", {}, []),
        ("fibre", {}, []),
        ("fibre", {"synonyms": "all"}, ["nerve"]),
        ("a mouse is a test of SHH", {}, []),
        ("SHH", {"cased_up_to": 2}, ["Shh"]),
        ("Shh", {"shortest": 4}, []),
        ("mShh", {}, []),
        ("mShh", {"whole_words": False}, ["Shh"]),
        ("annealed", {}, []),
        ("annealed", {"implied": "activity"}, ["annealing activity"]),
    ],
)
def test_rules(text, rules, expected):
    assert labels(Dictionary(Rules(**rules)).tag(Batch([text]), INDEX, None, None)) == expected


def test_a_closer_fit_scores_higher():
    chosen = Dictionary(Rules()).tag(Batch(["neuron, neurons, neuronal"]), INDEX, None, 0.75)
    assert chosen.scores.tolist() == [1, 0.8]


def test_wordings_that_are_common_and_mostly_marked_become_synonyms(tmp_path):
    def document(name):
        mentions = [
            Mention("X", "X:9", "", ((start, start + len(word)),), word, 1.0)
            for start, word in ((0, "hybridized"), (11, "paired"), (18, name))
        ]
        return Document(name, f"hybridized paired {name}, paired or paired", tuple(mentions))

    data = TrainingSet.of("X", [document("stuck"), document("joined")], INDEX)
    settings = DictionarySettings(sets={"X": {"learn_wordings_of": 2}})
    Dictionary.fit(data, settings, None).save(tmp_path)
    batch = Batch(["Hybridization, paired, stuck"])
    chosen = Dictionary.load(StoredPart(tmp_path, INDEX), settings).tag(batch, INDEX, None, None)
    assert (labels(chosen), chosen.spans["start"].tolist()) == (["annealing activity"], [0])
    assert not labels(Dictionary.fit(data, DictionarySettings(), None).tag(batch, INDEX, None, 0))


def test_a_token_takes_the_longest_of_all_matches():
    batch = Batch(["no embryonic stem cell line"])
    matches = Dictionary(DictionarySettings().rules_of("X")).matches(batch, INDEX)
    assert labels(matches) == ["embryonic stem cell", "stem cell", "cell line"]
    cell, _, line = matches.concepts.tolist()
    assert token_concepts(batch, matches).tolist() == [-1, cell, cell, cell, line]


@pytest.mark.parametrize("name", ["PR_EXT", "pr_ext"])
def test_a_recipe_changes_only_the_rules_that_it_names(name):
    settings = DictionarySettings(sets={name: {"nested": True}})
    settings = DictionarySettings.model_validate_json(settings.model_dump_json())
    assert (settings.rules_of("PR_EXT").nested, settings.rules_of("PR").nested) == (True, False)
    assert [settings.rules_of(name).stemming for name in ("PR_EXT", "CL")] == [False, True]
    with pytest.raises(ValidationError, match="steming"):
        DictionarySettings(sets={"PR": {"steming": True}})

import json

import pytest
from click.testing import CliRunner

import crmt
from crmt.cli.evaluate import command
from crmt.corpora.corpus import open_corpus
from crmt.document import Document, Mention
from crmt.recipes.recipe import Recipe
from crmt.scoring.linking import character_match, report_linking
from crmt.scoring.tables import linking_table
from crmt.training.train import train


def mention(text, concept="", spans=None):
    return Mention("CL", concept, "", spans or ((0, len(text)),), text)


@pytest.fixture(scope="module")
def mapper(toy_craft, tmp_path_factory):
    recipe = Recipe(detector={"name": "lookup"}, linker={"name": "concept-mapper"})
    model = tmp_path_factory.mktemp("mapper") / "model"
    train(open_corpus(toy_craft), model, sets=["CL"], recipe=recipe)
    return model


def test_characters_are_matched_by_position():
    assert character_match("PR:000004804", "PR:000004803") == 11 / 12
    assert character_match("CL:1", "CL:12345") == character_match("CL:12345", "CL:1") == 0.5
    assert character_match("CL:1", "") == 0


def test_each_kind_of_answer_is_counted():
    identified = [
        (mention("gene", "SO_EXT:1"), "SO:1"),
        (mention("gene", "SO:1"), "SO:2"),
        (mention("locus", "SO:1"), "SO:9"),
        (mention("allele", "SO:2"), ""),
    ]
    report = report_linking("SO_EXT", identified, {"SO:1", "SO:2"}.__contains__, {"gene"})
    assert report.to_dict() == {
        "mentions": 4,
        "accuracy": 0.25,
        "character_accuracy": 0.625,
        "unanswered": 0.25,
        "nonexistent": 1 / 3,
        "seen": {"mentions": 2, "accuracy": 0.5, "character_accuracy": 0.875},
        "unseen": {"mentions": 2, "accuracy": 0, "character_accuracy": 0.375},
    }
    faultless = report_linking("SO_EXT", identified[:1], bool, None)
    mean = linking_table([report, faultless]).splitlines()[-1].split()
    assert " ".join(mean) == "mean 0.6250 0.8125 0.5000 0.8750 0.0000 0.3750 0.1250 0.3333"


@pytest.mark.parametrize(
    ("text", "spans", "concept"),
    [
        ("Nerve-cells", None, "CL:0000540"),
        ("cells of the white blood", None, "CL:0000738"),
        ("motor and sensory neurons", ((0, 5), (18, 25)), "CL:0000100"),
        ("stem cell", None, ""),
        ("ESCs", None, ""),  # which only the training documents know
    ],
)
def test_concept_mapper_wants_a_whole_name(mapper, text, spans, concept):
    document = Document("1", text, (mention(text, spans=spans),))
    [(_, given)] = crmt.load(mapper).identify("CL", [document])
    assert given == concept


def test_concept_mapper_annotates(mapper):
    found = crmt.load(mapper).annotate("We saw astrocytes.").mentions
    assert [(each.text, each.concept) for each in found] == [("astrocytes", "CL:0000127")]


def test_evaluate_reports_on_the_linker(mapper, toy_craft):
    arguments = [str(toy_craft), "--model", str(mapper), "--linking"]
    figures = json.loads(CliRunner().invoke(command, [*arguments, "--json"]).stdout)["CL"]
    assert figures["unseen"] == {"mentions": 4, "accuracy": 1, "character_accuracy": 1}
    assert figures["unanswered"] == pytest.approx(1 - figures["accuracy"])
    assert figures["unanswered"] > figures["nonexistent"] == 0
    assert f"{figures['accuracy']:.4f}" in CliRunner().invoke(command, arguments).stdout
    assert "--linking needs" in str(
        CliRunner().invoke(command, [*arguments, "--official"]).exception
    )

"""Sets that several corpora teach, and that read each other."""

import json
import shutil

import pytest

import crmt
from crmt.corpora.corpus import open_corpus
from crmt.document import Document, Mention
from crmt.executor import Loop
from crmt.model.manifest import read_manifest
from crmt.ontology.index import Index
from crmt.ontology.memory import (
    Dormant,
    build_memory,
    load_memory,
    remembered_concepts,
    save_memory,
)
from crmt.ontology.terms import Ontology, Term
from crmt.training.ontologies import add_ontology
from crmt.training.train import train
from tests.toy_general import gene_id, write_genes, write_toy_general


@pytest.fixture(scope="module")
def description(tmp_path_factory):
    return write_toy_general(tmp_path_factory.mktemp("general"))


@pytest.fixture(scope="module")
def model(description):
    train(open_corpus(description), description.parent / "model", sets=["GENE", "DISEASE"])
    return description.parent / "model"


def genes(model, species, **options):
    text = f"We found KELX2 in a {species} with hiccups."
    found = crmt.load(model, **options).annotate(text).mentions
    return [each.concept for each in found if each.set == "GENE"]


def test_a_set_that_another_reads_is_trained_with_it(model):
    assert crmt.load(model).sets == ("DISEASE", "GENE", "SPECIES")


@pytest.mark.parametrize("species", ["human", "mouse"])
def test_a_gene_is_that_of_the_texts_species_whichever_sets_are_asked_for(model, species):
    expected = [f"NCBIGene:{gene_id('KELX2', species)}"]
    assert genes(model, species) == genes(model, species, sets="GENE") == expected


def test_a_set_that_is_only_read_gives_no_mentions(model):
    alone, both = crmt.load(model, sets="GENE"), crmt.load(model, sets="GENE,SPECIES")
    (explained,) = alone.explain("Loss of VORP1 in a mouse.")
    assert alone.annotate("Loss of VORP1 in a mouse.").mentions == (explained.mention,)
    assert explained.candidates[0].concept == f"NCBIGene:{gene_id('VORP1', 'mouse')}"
    assert alone.fingerprint != both.fingerprint


def test_a_species_gets_no_others_gene_and_its_own_once_it_is_added(model, tmp_path):
    assert genes(model, "rat") == []
    larger = shutil.copytree(model, tmp_path / "model")
    add_ontology(write_genes(tmp_path, "rat"), larger, "GENE", extend=True)
    assert genes(larger, "rat") == [f"NCBIGene:{gene_id('KELX2', 'rat')}"]


def test_a_set_works_without_one_that_its_model_lacks(model, tmp_path):
    smaller = shutil.copytree(model, tmp_path / "model")
    manifest = json.loads((smaller / "manifest.json").read_bytes())
    del manifest["sets"]["SPECIES"]
    (smaller / "manifest.json").write_text(json.dumps(manifest))
    assert genes(smaller, "human") == [f"NCBIGene:{gene_id('KELX2', 'human')}"]


def test_each_corpus_is_scored_beside_its_published_figure(description, model, run_crmt):
    printed = run_crmt("evaluate", description, "--model", model, "--json").stdout
    gene, disease = (json.loads(printed)[name]["first"] for name in ("GENE", "DISEASE"))
    assert (gene["documents"], gene["published"]) == (30, {"f1": 0.5, "system": "a guess"})
    assert gene["document"]["recall"] < gene["known_ids"]["f1"] == disease["mention"]["f1"] == 1


def test_an_interruption_keeps_the_finished_sets(description, tmp_path):
    class Interrupted(Loop):
        def map(self, function, items):
            yield function("DISEASE")
            raise KeyboardInterrupt

    corpus = open_corpus(description)
    with pytest.raises(KeyboardInterrupt):
        train(corpus, tmp_path, sets=corpus.sets, executor=Interrupted())
    assert list(read_manifest(tmp_path).sets) == ["DISEASE"]


def test_wordings_of_a_concept_that_the_vocabulary_lacked_wake_when_it_comes(tmp_path):
    def index_of(*ids):
        return Index.build(Ontology({each: Term(each, f"name {each}") for each in ids}))

    mentions = (
        Mention("X", "X:1", "", ((0, 4),), "wool"),
        Mention("X", "X:2", "", ((5, 9),), "silk"),
    )
    documents, small = [Document("1", "wool silk", mentions)], index_of("X:1")
    save_memory(tmp_path, build_memory(documents, small), small)
    Dormant.of(documents, small).save(tmp_path)
    for index, expected in ((small, {"X:1"}), (index_of("X:2", "X:1"), {"X:1", "X:2"})):
        assert remembered_concepts(load_memory(tmp_path, index), index) == expected

import numpy as np

from crmt.components.ranker.senses import SenseCheck
from crmt.components.stored import StoredPart
from crmt.corpora.corpus import open_corpus
from crmt.document import Document
from crmt.pipeline.annotator import load
from crmt.training import senses

ANATOMY = [
    "tissue",
    "sections",
    "stained",
    "microscope",
    "embryo",
    "mutant",
    "enlarged",
    "histology",
    "dissected",
]
COOKING = ["recipe", "butter", "onions", "served", "dinner", "kitchen", "fried", "pepper", "sauce"]


def abstracts(words, first):
    random = np.random.default_rng(first)
    common = [f"word{first}{second}" for first in "bcdfg" for second in "hjkmpqvw"]
    filler = (" ".join(random.choice(words + common, 90)) for _ in range(60))
    return [
        Document(str(first + n), f"Sections of the liver looked normal. {text}.")
        for n, text in enumerate(filler)
    ]


def test_a_sense_is_learned_from_the_subject_of_labelled_texts(toy_model, toy_craft, tmp_path):
    right, wrong = abstracts(ANATOMY, 0), abstracts(COOKING, 100)
    labels = {(each.id, 16, 21, "UBERON:0002107"): each in right for each in right + wrong}
    corpus, recogniser = open_corpus(toy_craft), load(toy_model)._recognisers["UBERON"]
    gold = {"UBERON": corpus.documents("UBERON", corpus.training_ids[:1])}
    check = senses.untrained_check(right + wrong, [])
    examples = senses.sense_examples(
        check, {"UBERON": recogniser}, right + wrong, {"UBERON": labels}, gold
    )
    is_labelled = examples.documents >= 0
    held_out = senses.held_out_probabilities(check, examples)[is_labelled]
    assert ((held_out > 0.5) == examples.labels[is_labelled]).mean() > 0.95

    fitted = senses.fit_senses(check, examples)
    fitted.save(tmp_path)
    stored = SenseCheck.load(StoredPart(tmp_path, recogniser.index))
    assert (stored.rightness(*examples[:2]) == fitted.rightness(*examples[:2])).all()

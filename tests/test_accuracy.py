"""Floors for accuracy on real text, a little under what is measured. Test splits stay unread."""

from crmt.corpora.corpus import open_corpus
from crmt.pipeline.annotator import load
from crmt.study.evaluation import evaluate_model
from crmt.training.train import train


def test_cell_types_in_crafts_training_articles(real_craft, tmp_path):
    corpus = open_corpus(real_craft)
    held_out = corpus.training_ids[::3]
    others = [each for each in corpus.training_ids if each not in held_out]
    train(corpus, tmp_path, sets=["CL"], documents=others)
    (report,) = evaluate_model(corpus, load(tmp_path), held_out)
    assert report.total.f1 >= 0.88

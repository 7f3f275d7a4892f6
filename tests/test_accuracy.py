"""Floors for accuracy on real text, a little under what is measured. Test splits stay unread."""

from statistics import mean

from crmt.corpora.corpus import open_corpus
from crmt.pipeline.annotator import load
from crmt.study import general
from crmt.study.evaluation import evaluate_model
from crmt.training.train import train
from tests.conftest import unpack


def test_cell_types_in_crafts_training_articles(real_craft, tmp_path):
    corpus = open_corpus(real_craft)
    held_out = corpus.training_ids[::3]
    others = [each for each in corpus.training_ids if each not in held_out]
    train(corpus, tmp_path, sets=["CL"], documents=others)
    (report,) = evaluate_model(corpus, load(tmp_path), held_out)
    assert report.total.f1 >= 0.88


def test_diseases_in_the_general_corporas_development_splits(real_data, tmp_path):
    unpack(real_data / "corpora.tar.xz", tmp_path)
    (tmp_path / "vocabularies").symlink_to(real_data / "vocabularies")
    corpora = open_corpus(tmp_path)
    documents = corpora.ids_of("train", without=("dev", "test"))[::3]
    train(corpora, tmp_path / "model", sets=["DISEASE"], documents=documents)
    reports = general.evaluate(corpora, load(tmp_path / "model"), "dev")
    assert mean(report.scores.ids.f1 for report in reports) >= 0.78

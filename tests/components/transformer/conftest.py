import pytest

from crmt.corpora.corpus import open_corpus


@pytest.fixture(scope="session")
def gold(toy_craft):
    corpus = open_corpus(toy_craft)
    return {name: corpus.documents(name, corpus.training_ids[:3]) for name in ("CL", "UBERON")}

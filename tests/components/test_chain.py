"""The array decoder against CRFsuite's own, on one model file."""

import re
from itertools import pairwise, product

import pycrfsuite
import pytest

from crmt.components.crf.chain import TAGS
from crmt.components.crf.crfsuite import Attributes, compile_chain
from crmt.components.crf.detector import Encoding, gold_tags
from crmt.text.batch import Batch
from tests.training_sets import toy_training_set

TEXTS = [
    "We counted motor neurons and odd cells.",
    "Nerve cells (NC) and NC died.",
    "T cells",
    "Unknown ragweed astrocytes",
]


@pytest.fixture(scope="module")
def trained(toy_craft, tmp_path_factory):
    data = toy_training_set(toy_craft)
    arrays, tags = data.batch.arrays, gold_tags(data)
    attributes = Attributes(arrays, *Encoding()(data.batch, data.lexicons))
    # Heavy regularisation leaves the model unsure, so that many spans have some probability.
    trainer = pycrfsuite.Trainer(params={"c2": 20}, verbose=False)
    for start, end in pairwise(arrays.sentences.tolist()):
        trainer.append(attributes.of(start, end), [TAGS[tag] for tag in tags[start:end]])
    path = tmp_path_factory.mktemp("crf") / "model.crfsuite"
    trainer.train(str(path))
    tagger = pycrfsuite.Tagger()
    tagger.open(str(path))
    return tagger, compile_chain(path), data.lexicons._replace(cross_fit=False)


@pytest.mark.parametrize("text", TEXTS)
def test_span_probabilities_equal_sums_over_crfsuites_sequences(trained, text):
    tagger, chain, lexicons = trained
    batch = Batch([text])
    features, codes = Encoding()(batch, lexicons)
    tagger.set(Attributes(batch.arrays, features, codes).of(0, len(batch.tokens)))
    expected = {}
    for tags in product(TAGS, repeat=len(batch.tokens)):
        probability = tagger.probability(list(tags))
        for mention in re.finditer("BI*", "".join(tags)):
            expected[mention.span()] = expected.get(mention.span(), 0) + probability

    spans = chain.spans(batch, chain.word_scores(features), codes, 0.0, 24).tolist()
    assert {(start, end): p for start, _, _, end, p in spans} == pytest.approx(expected, abs=1e-4)


def test_whole_articles_get_crfsuites_marginals_and_its_best_path(trained, toy_craft):
    tagger, chain, lexicons = trained
    batch = toy_training_set(toy_craft).batch
    features, codes = Encoding()(batch, lexicons)
    attributes = Attributes(batch.arrays, features, codes)
    spans = chain.spans(batch, chain.word_scores(features), codes, 0.0, 24)
    begins = [0.0] * len(batch.tokens)
    for start, *_, probability in spans.tolist():
        begins[start] += probability

    marginals, best_path = [], set()
    for start, end in pairwise(batch.arrays.sentences.tolist()):
        tags = "".join(tagger.tag(attributes.of(start, end)))
        marginals += [tagger.marginal("B", i) for i in range(end - start)]
        best_path |= {(start + m.start(), start + m.end()) for m in re.finditer("BI*", tags)}
    assert begins == pytest.approx(marginals, abs=1e-4)
    confident = {(start, end) for start, _, _, end, p in spans.tolist() if p > 0.7}
    assert len(confident) > 50
    assert confident <= best_path

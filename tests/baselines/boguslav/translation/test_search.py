"""The search, over untrained networks: what it guarantees must not depend on the weights."""

import math
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
import torch

from crmt.baselines.boguslav.translation.network import build_network, next_logits, start_decoder
from crmt.baselines.boguslav.translation.search import Search
from crmt.baselines.boguslav.translation.settings import TranslationSettings
from crmt.baselines.boguslav.translation.strings import START, Alphabet
from crmt.baselines.boguslav.translation.trie import Trie

TARGETS = ["abca", "abcb", "acb", "bab", "bac", "cab", "cba", "cbac", "ccc"]
MENTIONS = ["a", "cabbac", "", "bb", "α?", "ccca", "abab", "c"]


@pytest.fixture(scope="module", params=["compact", "paper"])
def search(request):
    torch.manual_seed(0)
    settings = TranslationSettings(name="translation", preset=request.param, hidden=8, embedding=8)
    alphabet = Alphabet(b"abc")
    network = build_network(settings, len(alphabet)).eval()
    for weights in network.parameters():
        torch.nn.init.normal_(weights, std=0.6)
    trie = Trie.build(pa.array(TARGETS), np.arange(len(TARGETS)))
    return Search(network, alphabet, trie, len(TARGETS), constrained=True)


@torch.inference_mode()
def probability(search, source, target):
    sources, lengths = map(torch.from_numpy, search.alphabet.encode([source]))
    [wanted], _ = search.alphabet.encode([target])
    states = start_decoder(search.network, sources, lengths)
    logits = next_logits(search.network, torch.tensor([[START, *wanted[:-1]]]), states, lengths)
    return math.exp(logits[0].log_softmax(1)[range(len(wanted)), wanted].sum())


def test_a_wide_beam_finds_the_likeliest_string_of_the_trie(search):
    for mention, answer in zip(MENTIONS, search.translate(MENTIONS), strict=True):
        chances = [probability(search, mention, target) for target in TARGETS]
        assert answer.concept == np.argmax(chances)
        assert answer.text == TARGETS[answer.concept]
        assert answer.probability == pytest.approx(max(chances), rel=1e-3)


def test_a_beam_of_one_still_ends_in_the_trie(search):
    for answer in replace(search, beam=1).translate(MENTIONS):
        assert answer.text == TARGETS[answer.concept]


def test_a_free_search_ends_and_says_what_the_trie_lacks(search):
    answers = replace(search, constrained=False).translate(MENTIONS)
    assert any(answer.concept == -1 for answer in answers)
    for mention, answer in zip(MENTIONS, answers, strict=True):
        assert answer.concept == (TARGETS.index(answer.text) if answer.text in TARGETS else -1)
        expected = probability(search, mention, answer.text)
        assert answer.probability == pytest.approx(expected, rel=1e-3)

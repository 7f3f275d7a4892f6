"""The id experiments of Boguslav et al.: does the network find any structure in ids?"""

import random
from collections.abc import Sequence
from statistics import fmean
from string import digits
from typing import NamedTuple

import numpy as np

from crmt.baselines.boguslav.translation.names import Names, column, digest_of, shortened
from crmt.baselines.boguslav.translation.pairs import Pairs, TrainingPairs, to_ids
from crmt.baselines.boguslav.translation.settings import TranslationSettings
from crmt.baselines.boguslav.translation.trie import Trie
from crmt.components.context import TrainingContext
from crmt.components.training_set import corpus_fingerprint
from crmt.corpora.corpus import Corpus
from crmt.scoring.linking import character_match

SCHEMES = ("token", "type", "shuffled", "random", "alphabetical")


class Outcome(NamedTuple):
    """Accuracy on every test mention, and on each distinct pair of wording and id once."""

    set: str
    scheme: str
    mentions: int
    exact: float
    characters: float
    distinct: int
    distinct_exact: float
    distinct_characters: float


def run_experiment(
    corpus: Corpus,
    set_name: str,
    scheme: str,
    settings: TranslationSettings,
    context: TrainingContext,
) -> Outcome:
    """Train on the corpus's training documents, and decode its test mentions freely."""
    from crmt.baselines.boguslav.translation.training import learn

    index = corpus.vocabulary(set_name).index()[0]
    ids, documents = index.concepts["id"], corpus.documents(set_name, corpus.training_ids)
    tested = Names.mentioned(corpus.documents(set_name, corpus.test_ids), index)
    data, test = apply_scheme(
        scheme,
        to_ids(Names.mentioned(documents, index), Names.of(index), ids),
        Pairs(shortened(tested.texts), ids.take(tested.concepts)),
        context.seed,
    )
    # The test's wordings take part in the alphabetical numbering.
    inputs = (corpus_fingerprint(documents), digest_of(index), test.to_list())
    folder = context.folder("id-experiment", scheme, *inputs, settings.for_training())
    free = settings.model_copy(update={"constrained": False})
    no_trie = Trie.build(column([]), np.zeros(0, np.int32))
    with learn(f"{set_name} {scheme}", data, no_trie, free, context.seed, folder) as search:
        sources = test.sources.unique().to_pylist()
        given = {s: each.text for s, each in zip(sources, search.translate(sources), strict=True)}
    every, distinct = test.to_list(), list(dict.fromkeys(test.to_list()))
    return Outcome(set_name, scheme, *_accuracy(every, given), *_accuracy(distinct, given))


def apply_scheme(
    scheme: str, data: TrainingPairs, test: Pairs, seed: int
) -> tuple[TrainingPairs, Pairs]:
    """The training and test pairs under a scheme. All but `token` drop repeated pairs."""
    if scheme == "token":
        return data, test
    groups = [*(list(dict.fromkeys(each.to_list())) for each in data), test.to_list()]
    pairs = sorted({pair for group in groups for pair in group})
    ids, generator = sorted({concept for _, concept in pairs}), random.Random(seed)
    if scheme == "alphabetical":
        texts = sorted({text for text, _ in pairs}, key=lambda text: (text.casefold(), text))
        numbers = {text: f"{n:0{len(str(len(texts)))}}" for n, text in enumerate(texts)}
        new = {(text, concept): _prefix(concept) + numbers[text] for text, concept in pairs}
    else:
        others = {
            "type": lambda: ids,
            "shuffled": lambda: generator.sample(ids, len(ids)),
            "random": lambda: _random_ids(ids, generator),
        }[scheme]()
        swapped = dict(zip(ids, others, strict=True))
        new = {pair: swapped[pair[1]] for pair in pairs}
    mentions, names, test = (
        Pairs(column([text for text, _ in group]), column([new[pair] for pair in group]))
        for group in groups
    )
    return TrainingPairs(mentions, names), test


def _random_ids(ids: Sequence[str], generator: random.Random) -> list[str]:
    """Random ids of the same prefix and length, or a digit longer where one is taken."""
    drawn: dict[str, None] = {}
    for concept in ids:
        new = prefix = _prefix(concept)
        new += "".join(generator.choices(digits, k=len(concept) - len(prefix)))
        while new in drawn:
            new += generator.choice(digits)
        drawn[new] = None
    return list(drawn)


def _prefix(concept: str) -> str:
    return concept[: concept.rfind(":") + 1]


def _accuracy(pairs: Sequence[tuple[str, str]], given: dict[str, str]) -> tuple[int, float, float]:
    exact = fmean(given[source] == target for source, target in pairs)
    return len(pairs), exact, fmean(character_match(gold, given[source]) for source, gold in pairs)

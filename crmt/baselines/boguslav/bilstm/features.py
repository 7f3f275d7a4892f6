"""Text as the arrays that a network reads."""

from dataclasses import dataclass

import numpy as np

from crmt.baselines.boguslav.bilstm.elmo import Elmo
from crmt.baselines.boguslav.bilstm.settings import BiLstmSettings
from crmt.components.matches import ABBREVIATION, ECHO, NAMES, MatchLimits, familiarity, token_codes
from crmt.components.neural.arrays import embedding_rows
from crmt.components.neural.batching import pieces
from crmt.jit.hashing import BASE
from crmt.jit.tables import make_table
from crmt.jit.types import Floats, Ints, Keys
from crmt.ontology.memory import Lexicons
from crmt.text.batch import Batch
from crmt.text.tokens import GLUED

NAMING_FEATURES = 2
"""A token's first features say which word it is."""
_SPELLED_BYTES = 16
# Stored networks were trained with these, whatever the default recipe's become.
_LIMITS = MatchLimits(
    short_name=3, long_word=9, long_name=13, familiar=(3, 20, 200), longest_name=12
)


@dataclass(frozen=True)
class Encoded:
    sentences: Ints
    """The first token of each sentence, then the number of tokens."""
    features: Ints
    """For each token, rows of the embedding table."""
    words: Ints
    """Each token's row of `spellings`."""
    spellings: Ints
    elmo_vectors: Floats | None


def feature_keys(batch: Batch, lexicons: Lexicons, settings: BiLstmSettings) -> Keys:
    """A row of 64-bit keys for each token; 0 where it lacks a feature."""
    words, tokens = batch.words, batch.tokens
    # `folded` is 0 for punctuation, which `stem` tells apart.
    of_words = [np.where(words["folded"], words["folded"], words["stem"])]
    of_tokens = []
    if settings.word_features or settings.names:
        of_words.append(words["stem"])
    if settings.word_features:
        of_words += [words["shape"], words["affixes"][:, 1]]
        of_tokens.append(tokens["gap"] == GLUED)
    if settings.names:
        of_words += list(familiarity(words, lexicons.names, _LIMITS).T[:2])
        # The network learns the training wordings by itself, so it is shown no memory of them.
        no_memory = lexicons._replace(memory=make_table(lexicons.memory.entries[:0]))
        of_tokens += list(token_codes(batch, no_memory, _LIMITS)[[NAMES, ABBREVIATION, ECHO]])
    columns = [column[tokens["word"]] for column in of_words] + of_tokens
    values = np.stack(columns, axis=1, dtype=np.uint64)
    return np.where(values, values * BASE + np.arange(len(columns), dtype=np.uint64), 0)


def encode(
    batch: Batch, keys: Keys, vocabulary: Keys, settings: BiLstmSettings, elmo: Elmo | None
) -> Encoded:
    """`vocabulary` is the sorted keys of the training text, 0 among them."""
    sentences, words = batch.arrays.sentences, batch.tokens["word"].copy()
    spelled = (
        [word.encode() for word in batch.distinct_words()] if settings.characters or elmo else []
    )
    return Encoded(
        sentences,
        embedding_rows(keys, vocabulary),
        words,
        np.array(spelled, f"S{_SPELLED_BYTES}").view(np.uint8).reshape(-1, _SPELLED_BYTES),
        elmo.vectors(spelled, words, *pieces(sentences)) if elmo else None,
    )

"""A part-of-speech tagger for crmt's own tokens: a linear classifier over each token's window."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from filelock import FileLock

from crmt.baselines.boguslav.crf.features import Features, Weights, templates
from crmt.components.context import TrainingContext
from crmt.components.neural.arrays import digest_arrays
from crmt.formats.conllu import TaggedSentence, read_conllu
from crmt.jit.types import Array, Ints
from crmt.storage.atomic import atomic_folder
from crmt.storage.checksums import sha256_of
from crmt.text.tokens import Tokens, tokenise

logger = logging.getLogger(__name__)

_FORMAT = 1
_NAME = "pos"
_TEMPLATES = templates(
    word=(-1, 0, 1),
    shape=(-1, 0, 1),
    last_two=(-1, 0, 1),
    last_three=(0,),
    last_five=(0,),
    spacing=(0, 1),
)
_MOST_SENTENCES = 8000
# Rarer features are left out, so that the tagger learns what to do with unknown words.
_LEAST_COUNT = 3


@dataclass(frozen=True, eq=False)
class PosTagger:
    weights: Weights

    @classmethod
    def of(cls, treebank: Sequence[Path], context: TrainingContext) -> Self | None:
        """The treebank's tagger, trained once for all sets. None if it has no tags to learn."""
        if not treebank:
            return None
        digests = [sha256_of(path) for path in treebank]
        folder = context.folder(_NAME, _FORMAT, digests) / "tagger"
        with FileLock(folder.with_suffix(".lock")):
            if not folder.is_dir():
                sentences = [each for path in treebank for each in read_conllu(path)]
                tagger = cls.fit(sentences, context.seed)
                with atomic_folder(folder) as scratch:
                    if tagger:
                        tagger.save(scratch)
        return cls.load(folder)

    @classmethod
    def fit(cls, sentences: Sequence[TaggedSentence], seed: int) -> Self | None:
        from sklearn.linear_model import SGDClassifier
        from sklearn.preprocessing import OneHotEncoder

        drawn = np.random.default_rng(seed).permutation(len(sentences))[:_MOST_SENTENCES]
        arrays, tags = tagged_tokens([sentences[number] for number in drawn])
        if len(set(tags)) < 2:
            return None
        logger.info("training the part-of-speech tagger on %d tokens", len(tags))
        keys, numbers = Features(arrays).number(_TEMPLATES, np.arange(len(tags)))
        encoder = OneHotEncoder(dtype=np.float32).fit(numbers)
        examples = encoder.transform(numbers)
        is_common = np.bincount(examples.indices) >= min(_LEAST_COUNT, len(tags))
        classifier = SGDClassifier(alpha=2e-5, max_iter=4, tol=None, fit_intercept=False)
        classifier.set_params(random_state=seed).fit(examples[:, is_common], tags)
        values = classifier.coef_.T
        # For two tags, there is only the second one's advantage.
        values = np.hstack([-values, values]) if values.shape[1] == 1 else values
        used = np.concatenate(encoder.categories_)[is_common]
        return cls(Weights.compile(keys[used], values.astype(np.float16)))

    @cached_property
    def digest(self) -> str:
        return digest_arrays(self.weights)

    @property
    def tag_count(self) -> int:
        return int(self.weights.values.shape[1])

    def tag(self, features: Features) -> Ints:
        """For each token, the position of its tag among the treebank's in alphabetical order."""
        tags: Ints = features.scores(_TEMPLATES, self.weights).argmax(axis=1)
        return tags

    def save(self, folder: Path) -> None:
        self.weights.save(folder, _NAME)

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        return cls(Weights.load(folder, _NAME)) if any(folder.glob(f"{_NAME}.*")) else None


def tagged_tokens(sentences: Sequence[TaggedSentence]) -> tuple[Tokens, Array]:
    """crmt's tokens of the sentences, each with the tag of the word in which it starts."""
    tokenised = tokenise([sentence.text for sentence in sentences])
    offsets = tokenised.offsets.tolist()
    starts = [offsets[n] + start for n, each in enumerate(sentences) for start in each.starts]
    tags = np.array([tag for sentence in sentences for tag in sentence.tags])
    words = np.searchsorted(starts, tokenised.arrays.tokens["start"], side="right") - 1
    return tokenised.arrays, tags[words]

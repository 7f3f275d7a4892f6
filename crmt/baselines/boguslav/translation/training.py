"""The training loop. Everything in it follows from the step, so a run can resume at any."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from crmt.baselines.boguslav.translation import network as onmt
from crmt.baselines.boguslav.translation.pairs import Sampler, TrainingPairs
from crmt.baselines.boguslav.translation.search import Search
from crmt.baselines.boguslav.translation.settings import TranslationSettings
from crmt.baselines.boguslav.translation.strings import PAD, START, Alphabet, bytes_of
from crmt.baselines.boguslav.translation.trie import Trie
from crmt.components.neural.batching import training_batches
from crmt.components.neural.devices import best_device, mixed_precision
from crmt.components.neural.weights import Checkpoint
from crmt.jit.types import Ints

logger = logging.getLogger(__name__)

_STEPS_A_DRAW = 32
_REPORTS = 10
_MOST_VALIDATED = 500
_LONGEST_GRADIENT = 5.0


class _Rows(NamedTuple):
    sources: Ints
    lengths: Ints
    targets: Ints


@contextmanager
def learn(
    name: str,
    data: TrainingPairs,
    trie: Trie,
    settings: TranslationSettings,
    seed: int,
    folder: Path,
) -> Iterator[Search]:
    """Train, and check on the held-out tenth. The checkpoint goes once the block has succeeded."""
    columns = [*data.mentions, *data.names]
    alphabet = Alphabet.of([trie.letters, *(bytes_of(column)[0] for column in columns)])
    training, validation = data.split(seed)
    sampler = Sampler.of(training, settings)
    network, checkpoint = _train(name, sampler, alphabet, settings, seed, folder)
    search = Search(network, alphabet, trie, settings.beam, settings.constrained)
    for kind, pairs in validation._asdict().items():
        if checked := pairs.rows(np.arange(min(pairs.size, _MOST_VALIDATED))).to_list():
            sources = list(dict.fromkeys(source for source, _ in checked))
            answers = dict(zip(sources, search.translate(sources), strict=True))
            right = sum(answers[source].text == target for source, target in checked)
            logger.info("%s: %d of %d held-out %s come out right", name, right, len(checked), kind)
    yield search
    checkpoint.discard()


def _train(
    name: str,
    sampler: Sampler,
    alphabet: Alphabet,
    settings: TranslationSettings,
    seed: int,
    folder: Path,
) -> tuple[onmt.Network, Checkpoint]:
    device, is_paper = best_device(), settings.preset == "paper"
    steps = settings.steps or _enough_steps(sampler, settings.batch_size)
    torch.manual_seed(seed)
    network = onmt.build_network(settings, len(alphabet)).to(device).train()
    weights = list(network.parameters())
    optimiser = (
        torch.optim.SGD(weights)
        if is_paper
        else torch.optim.AdamW(weights, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
    )
    checkpoint = Checkpoint(folder, network, optimiser)
    if first := checkpoint.resume():
        logger.info("%s: translation resumes at step %d of %d", name, first, steps)
    batches = _batches(sampler, alphabet, settings.batch_size, seed, first)
    for step, rows in zip(range(first, steps), batches, strict=False):
        if settings.dropout:
            torch.manual_seed(seed * 2**32 + step)
        rate = (_halving if is_paper else _rise_and_fall)(step / steps)
        optimiser.param_groups[0]["lr"] = settings.learning_rate * rate
        loss = _loss(network, rows, device, packs=is_paper)
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(weights, _LONGEST_GRADIENT)
        optimiser.step()
        checkpoint.save_if_due(step + 1)
        if (step + 1) % max(100, steps // _REPORTS) == 0:
            logger.info("%s: step %d of %d, loss %.2f", name, step + 1, steps, loss.item())
    return network.eval(), checkpoint


def _enough_steps(sampler: Sampler, batch_size: int) -> int:
    """The default number of steps. Wordings must be memorised; names only teach copying."""
    names = sampler.pairs.size - sampler.wordings
    return (40_000 + 110 * sampler.wordings + min(25 * names, 150_000)) // batch_size + 1


def _halving(progress: float) -> float:
    """OpenNMT's schedule: halved half way, and again at every tenth."""
    return 0.5 ** max(0, int(progress * 10) - 4)


def _rise_and_fall(progress: float) -> float:
    return min(0.1 + progress * 30, 1, (1 - progress) * 1.5)


def _batches(
    sampler: Sampler, alphabet: Alphabet, size: int, seed: int, first: int
) -> Iterator[_Rows]:
    draw, skipped = divmod(first, _STEPS_A_DRAW)
    while True:
        pairs = sampler.draw(size * _STEPS_A_DRAW, [seed, draw])
        sources, lengths = alphabet.encode([source for source, _ in pairs])
        targets, target_lengths = alphabet.encode([target for _, target in pairs])
        targets = np.insert(targets, 0, START, axis=1)
        batches = training_batches(np.maximum(lengths, target_lengths), size, seed, draw)
        for rows in batches[skipped:]:
            width, target_width = lengths[rows].max(), target_lengths[rows].max() + 1
            yield _Rows(sources[rows, :width], lengths[rows], targets[rows, :target_width])
        draw, skipped = draw + 1, 0


def _loss(network: onmt.Network, rows: _Rows, device: torch.device, *, packs: bool) -> torch.Tensor:
    """The mean over pairs, as in OpenNMT."""
    sources, lengths, targets = (torch.from_numpy(each).to(device) for each in rows)
    # A GPU is held up by the number of its kernels here, to which casts would only add.
    with mixed_precision(device, training=True) if device.type == "cpu" else nullcontext():
        states = onmt.start_decoder(
            network, sources, torch.from_numpy(rows.lengths) if packs else None
        )
        logits = onmt.next_logits(network, targets[:, :-1], states, lengths)
    total = torch.nn.functional.cross_entropy(
        logits.flatten(0, 1), targets[:, 1:].flatten(), ignore_index=PAD, reduction="sum"
    )
    return total / len(sources)

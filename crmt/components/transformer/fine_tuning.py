"""Fine-tuning an encoder on several sets at once."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from crmt.components import iobes, tags
from crmt.components.neural.devices import best_device, mixed_precision
from crmt.components.neural.weights import Checkpoint
from crmt.components.spans import gold_spans
from crmt.components.training_set import Gold
from crmt.components.transformer.network import Network
from crmt.components.transformer.pieces import Pieces
from crmt.components.transformer.pretrained import read_pretrained
from crmt.components.transformer.settings import EncoderSettings
from crmt.document import Document
from crmt.errors import CrmtError
from crmt.jit.types import Ints
from crmt.storage.atomic import atomic_folder
from crmt.text.batch import Batch

logger = logging.getLogger(__name__)

_WARM_UP = 0.06
# Rarely seen ids would hardly move a head in the time that the spans need.
_ID_WEIGHT = 2.0


def fine_tune(gold: Gold, settings: EncoderSettings, seed: int, folder: Path, target: Path) -> None:
    """Save the network as the new folder `target`. Checkpoints are kept in `folder` till then."""
    torch.manual_seed(seed)
    encoder, tokeniser = read_pretrained(settings.name)
    # RoBERTa keeps two positions for itself.
    longest = getattr(encoder.config, "max_position_embeddings", settings.window)
    longest -= 2 * ("roberta" in encoder.config.model_type)
    if settings.window > longest:
        raise CrmtError(
            f"the encoder {settings.name} reads {longest} pieces. Lower encoder.window."
        )
    concepts = {
        name: sorted({mention.concept for each in documents for mention in each.mentions})
        for name, documents in gold.items()
    }
    device = best_device()
    if device.type == "cpu":
        # The fused kernel is slower there, and its backward pass several times so.
        encoder.set_attn_implementation("eager")
    network = Network(encoder, tokeniser, concepts, settings.window).to(device).train()
    network.set_dropout(settings.dropout)
    batch = Batch([document.text for document in next(iter(gold.values()))])
    labels = np.stack([_labels(batch, gold[name], concepts[name]) for name in gold])
    optimiser = _optimiser(network)
    checkpoint = Checkpoint(folder, network, optimiser)
    _train(network, Pieces(batch, tokeniser), labels, settings, seed, optimiser, checkpoint)
    with atomic_folder(target) as scratch:
        network.save(scratch)
    checkpoint.discard()


def _labels(batch: Batch, documents: Sequence[Document], concepts: Sequence[str]) -> Ints:
    """Each token's tag, IOBES tag and concept label, as three rows."""
    spans, ids = gold_spans(batch, documents)
    simple, kept = iobes.simplify(spans)
    numbers = {concept: number for number, concept in enumerate(concepts, start=1)}
    labels = np.zeros((3, len(batch.tokens)), np.int32)
    labels[0] = tags.spans_to_tags(len(batch.tokens), spans)
    labels[1] = iobes.spans_to_tags(len(batch.tokens), simple)
    for span, number in zip(simple, kept, strict=True):
        labels[2, span["start"] : span["end"]] = numbers[ids[number]]
    return labels


def _optimiser(network: Network) -> torch.optim.Optimizer:
    """AdamW with two groups: the pretrained weights and the new ones."""
    old = list(network.encoder.parameters())
    new = [each for name, each in network.named_parameters() if not name.startswith("encoder.")]
    return torch.optim.AdamW([{"params": old}, {"params": new}], weight_decay=0.01, fused=True)


def _train(
    network: Network,
    pieces: Pieces,
    labels: Ints,
    settings: EncoderSettings,
    seed: int,
    optimiser: torch.optim.Optimizer,
    checkpoint: Checkpoint,
) -> None:
    device = best_device()
    rates = (settings.learning_rate, settings.head_learning_rate)
    done, step = checkpoint.resume(), 0
    if done:
        logger.info("fine-tuning goes on from step %d", done)
    for epoch in range(settings.epochs):
        generator = np.random.default_rng([seed, epoch])
        windows = generator.permutation(pieces.training_windows(settings.window, generator))
        starts = range(0, len(windows), settings.batch_size)
        losses = []
        for start in starts:
            step += 1
            if step <= done:
                continue
            torch.manual_seed(seed + step)
            progress = step / (settings.epochs * len(starts) + 1)
            for group, rate in zip(optimiser.param_groups, rates, strict=True):
                group["lr"] = rate * min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))
            inputs, tokens = pieces.inputs(windows[start : start + settings.batch_size])
            targets = torch.from_numpy(labels[:, :, tokens]).to(device).long()
            with mixed_precision(device, training=True):
                answers = network(inputs, list(network.concepts))
            loss = _loss(answers, targets) / max(len(tokens), 1)
            optimiser.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
            losses.append(loss.detach())
            checkpoint.save_if_due(step)
        if losses:
            mean = torch.stack(losses).mean().item()
            logger.info("fine-tuning, epoch %d of %d: loss %.4f", epoch + 1, settings.epochs, mean)


def _loss(answers: Sequence[Sequence[torch.Tensor]], targets: torch.Tensor) -> torch.Tensor:
    terms = [
        weight * cross_entropy(logits, labels, reduction="sum")
        for answer, own in zip(answers, targets, strict=True)
        for logits, labels, weight in zip(answer, own, (1, 1, _ID_WEIGHT), strict=True)
    ]
    return torch.stack(terms).sum()

"""The encoder and decoder, as OpenNMT's model builder makes them."""

import sys
import warnings
from typing import Any

import torch

from crmt.baselines.boguslav.translation.settings import TranslationSettings
from crmt.baselines.boguslav.translation.strings import PAD
from crmt.components.neural.extra import require_opennmt

require_opennmt()

# OpenNMT can do without ctranslate2, which would load transformers and CUDA libraries of its own.
sys.modules.setdefault("ctranslate2", None)  # type: ignore[arg-type]
with warnings.catch_warnings(action="ignore", category=FutureWarning):
    from onmt.constants import DefaultTokens
    from onmt.model_builder import build_base_model
    from onmt.opts import model_opts
    from onmt.utils.parse import ArgumentParser
if sys.modules["ctranslate2"] is None:
    del sys.modules["ctranslate2"]

Network = Any
"""OpenNMT's NMTModel, with its `generator`. OpenNMT has no type annotations."""


def build_network(settings: TranslationSettings, symbols: int) -> Network:
    """A network on the CPU, with random weights. Both sides have the same `symbols`."""
    is_paper = settings.preset == "paper"
    options = ArgumentParser.defaults(model_opts)
    vars(options).update(
        encoder_type="rnn" if is_paper else "brnn",
        # Without it, the decoder learns from a whole target in one call.
        input_feed=is_paper,
        layers=settings.layers,
        hidden_size=settings.hidden,
        word_vec_size=settings.embedding,
        dropout=settings.dropout,
        param_init=0.1 if is_paper else 0.0,
        param_init_glorot=False,
        # The builder also reads these, which belong to OpenNMT's training command.
        optim="sgd" if is_paper else "adam",
        freeze_word_vecs_enc=False,
        freeze_word_vecs_dec=False,
        pre_word_vecs_enc=None,
        pre_word_vecs_dec=None,
        update_vocab=False,
    )
    ArgumentParser.update_model_opts(options)
    vocabulary = {DefaultTokens.PAD: PAD} | {str(each): each for each in range(PAD + 1, symbols)}
    with warnings.catch_warnings():
        # OpenNMT's dropout is also that between layers, of which torch warns if there is one.
        warnings.filterwarnings("ignore", "dropout option adds dropout")
        return build_base_model(options, {"src": vocabulary, "tgt": vocabulary}, gpu=False)


def start_decoder(network: Network, sources: torch.Tensor, lengths: torch.Tensor | None) -> Any:
    """Encode rows of symbols, hand the last state to the decoder, and return every state.

    `lengths` are on the CPU. Without them the encoder reads the padding too, but in one call.
    """
    states, last, _ = network.encoder(sources.unsqueeze(2), lengths)
    network.decoder.init_state(None, states, last)
    return states


def next_logits(
    network: Network, symbols: torch.Tensor, states: torch.Tensor, lengths: torch.Tensor
) -> torch.Tensor:
    """Step the decoder through rows of symbols, and score what may follow each."""
    outputs, _ = network.decoder(symbols.unsqueeze(2), states, src_len=lengths)
    logits: torch.Tensor = network.generator(outputs)
    return logits.float()

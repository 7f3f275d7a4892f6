"""Getting a pretrained encoder and its tokeniser, from the Hugging Face hub or a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from tokenizers import Tokenizer
from transformers import AutoConfig, AutoModel, AutoTokenizer, BertConfig, PretrainedConfig
from transformers.utils import logging as transformers_logging

from crmt.errors import CrmtError

_ADVICE = "Give --encoder a name on the Hugging Face hub, or a folder that holds an encoder."


def read_pretrained(name: str) -> tuple[Any, Tokenizer]:
    try:
        with quiet():
            config = _read_config(name)
            tokeniser = _read_tokeniser(name, config)
            encoder, report = AutoModel.from_pretrained(
                name, config=config, output_loading_info=True
            )
    except CrmtError:
        raise
    # The hub's client, torch and safetensors each have errors of their own.
    except Exception as error:
        reason = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        raise CrmtError(f"cannot get the encoder {name} ({reason}). {_ADVICE}") from error
    if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        raise CrmtError(f"the encoder {name} has no weights for {missing[0]}. {_ADVICE}")
    return encoder.to(torch.float32), tokeniser


def _read_config(name: str) -> Any:
    fields, _ = PretrainedConfig.get_config_dict(name)
    if not fields:
        raise CrmtError(f"the encoder {name} has no config.json. {_ADVICE}")
    # The first BERT releases, and BioBERT's, do not say what they are.
    if "model_type" not in fields:
        return BertConfig(**fields)
    config = AutoConfig.from_pretrained(name)
    if config.is_encoder_decoder:
        raise CrmtError(f"{name} is a {config.model_type} model, which has a decoder. {_ADVICE}")
    return config


def _read_tokeniser(name: str, config: Any) -> Tokenizer:
    loaded = AutoTokenizer.from_pretrained(name, config=config)
    pieces = [each for each in loaded.get_vocab() if each not in loaded.all_special_tokens]
    if not pieces:
        raise CrmtError(f"the encoder {name} has no vocab.txt or tokenizer.json. {_ADVICE}")
    # A bare vocab.txt is taken to be uncased, which would spoil a cased encoder.
    if getattr(loaded, "do_lower_case", False) and _is_cased(pieces):
        loaded = AutoTokenizer.from_pretrained(name, config=config, do_lower_case=False)
    tokeniser = Tokenizer.from_str(loaded.backend_tokenizer.to_str())
    tokeniser.no_truncation()
    tokeniser.no_padding()
    return tokeniser


def _is_cased(pieces: list[str]) -> bool:
    """Whether any piece is a capitalised word. Markers such as [E1] do not count."""
    return any(each.isascii() and each.isalpha() and each.istitle() for each in pieces)


@contextmanager
def quiet() -> Iterator[None]:
    """Silence progress bars, and the warning about an unused pretraining head."""
    level = transformers_logging.get_verbosity()
    transformers_logging.set_verbosity_error()
    transformers_logging.disable_progress_bar()
    try:
        yield
    finally:
        transformers_logging.set_verbosity(level)

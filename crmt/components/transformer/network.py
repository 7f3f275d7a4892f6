"""The encoder with its heads, and its files."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers import AutoModel

from crmt.components import iobes, tags
from crmt.components.neural.weights import load_weights, save_weights
from crmt.components.transformer.pieces import SHAPES, Inputs
from crmt.components.transformer.pretrained import quiet
from crmt.errors import CrmtError

_WEIGHTS_FILE = "heads.safetensors"
_TOKENISER_FILE = "tokenizer.json"
_HEADS_FILE = "heads.json"
# Nearly every token is outside any mention. Heads that know it from the start learn far sooner.
_OUTSIDE_BIAS = 5.0


class Network(nn.Module):
    """Each set's head gives tags, IOBES tags and an id. Label 0 of each is "no mention"."""

    def __init__(
        self, encoder: Any, tokeniser: Tokenizer, concepts: Mapping[str, Sequence[str]], window: int
    ) -> None:
        super().__init__()
        self.encoder, self.tokeniser = encoder, tokeniser
        self.concepts, self.window = concepts, window
        width = encoder.config.hidden_size
        self.piece_shapes = nn.Embedding(SHAPES, encoder.get_input_embeddings().embedding_dim)
        self.token_shapes = nn.Embedding(SHAPES, width)
        self.dropout = nn.Dropout()
        self.heads = nn.ModuleList(nn.Linear(width, sum(self._sizes(name))) for name in concepts)
        with torch.no_grad():
            self.piece_shapes.weight.zero_()
            self.token_shapes.weight.zero_()
            for head in self.heads:
                first_labels = [0, len(tags.TAGS), len(tags.TAGS) + len(iobes.TAGS)]
                head.get_parameter("bias")[first_labels] = _OUTSIDE_BIAS

    def forward(self, inputs: Inputs, sets: Sequence[str]) -> list[tuple[Tensor, ...]]:
        """For each set, the three kinds of logits of each token."""
        device = self.piece_shapes.weight.device
        ids, shapes, is_real, firsts, lasts, token_shapes = (
            torch.from_numpy(array).to(device) for array in inputs
        )
        embedded = self.encoder.get_input_embeddings()(ids) + self.piece_shapes(shapes)
        mask = is_real.long()
        states = self.encoder(inputs_embeds=embedded, attention_mask=mask)[0].flatten(0, 1)
        pooled = (states.index_select(0, firsts) + states.index_select(0, lasts)) / 2
        vectors = self.dropout(pooled + self.token_shapes(token_shapes))
        heads = dict(zip(self.concepts, self.heads, strict=True))
        return [heads[name](vectors).float().split(self._sizes(name), 1) for name in sets]

    def set_dropout(self, probability: float) -> None:
        for module in self.modules():
            if isinstance(module, nn.Dropout):
                module.p = probability

    def _sizes(self, name: str) -> list[int]:
        return [len(tags.TAGS), len(iobes.TAGS), 1 + len(self.concepts[name])]

    def _own_layers(self) -> nn.Module:
        return nn.ModuleDict({key: own for key, own in self.named_children() if key != "encoder"})

    def save(self, folder: Path) -> None:
        """Save in half precision. This converts the weights in place, so train no further."""
        heads = {"concepts": self.concepts, "window": self.window}
        (folder / _HEADS_FILE).write_text(json.dumps(heads), encoding="utf-8")
        self.tokeniser.save(str(folder / _TOKENISER_FILE), pretty=False)
        save_weights(folder / _WEIGHTS_FILE, self._own_layers().half())
        # In its own layout, which transformers goes on reading when it renames weights.
        with quiet():
            self.encoder.half().save_pretrained(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        heads = json.loads((folder / _HEADS_FILE).read_text(encoding="utf-8"))
        with quiet():
            encoder, report = AutoModel.from_pretrained(folder, output_loading_info=True)
        if report["missing_keys"]:
            raise CrmtError(
                f"{folder}: this release of transformers wants weights that the encoder lacks, "
                f"such as {min(report['missing_keys'])}. Install the one in the model's manifest."
            )
        tokeniser = Tokenizer.from_file(str(folder / _TOKENISER_FILE))
        network = cls(encoder.float(), tokeniser, heads["concepts"], heads["window"])
        load_weights(folder / _WEIGHTS_FILE, network._own_layers())
        return network

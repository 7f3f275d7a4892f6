"""ELMo (Peters et al., 2018), frozen: a convolution over each word's bytes, then LSTMs each way."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import torch
from safetensors.numpy import load_file, save_file
from torch import Tensor

from crmt.baselines.boguslav.bilstm import elmo_files
from crmt.baselines.boguslav.bilstm.elmo_files import Options, cell_name, read_options, read_weights
from crmt.baselines.boguslav.bilstm.settings import ElmoFiles
from crmt.components.neural.batching import reading_batches
from crmt.components.neural.devices import best_device
from crmt.components.neural.grid import Grid, reverse, send
from crmt.jit.types import Floats, Ints

_OPTIONS, _WEIGHTS = "elmo.json", "elmo.safetensors"
_WORDS_AT_ONCE = 512
_CELLS_AT_ONCE = 8192

State = tuple[Tensor, Tensor]
"""A layer's cells and outputs, by direction and sentence."""


class Elmo:
    def __init__(self, options: Options, weights: dict[str, Floats]) -> None:
        self.options, self.size = options, 2 * options.lstm.projection_dim
        self._device = best_device()
        self._weights = {name: send(each, self._device) for name, each in weights.items()}

    @classmethod
    def read(cls, files: ElmoFiles) -> Self:
        options = read_options(Path(files.options).expanduser())
        return cls(options, read_weights(Path(files.weights).expanduser(), options))

    def save(self, folder: Path) -> None:
        (folder / _OPTIONS).write_text(self.options.model_dump_json(), encoding="utf-8")
        weights = {name: each.cpu().numpy() for name, each in self._weights.items()}
        save_file(weights, folder / _WEIGHTS)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(read_options(folder / _OPTIONS), load_file(folder / _WEIGHTS))

    def vectors(
        self, spellings: Sequence[bytes], words: Ints, starts: Ints, lengths: Ints
    ) -> Floats:
        """The mean of the layers at each token. Every sentence starts from a blank state."""
        table = self.embed(spellings)
        vectors = np.zeros((len(words), self.size), np.float16)
        for chosen in reading_batches(lengths, _CELLS_AT_ONCE):
            grid = Grid.of(starts[chosen], lengths[chosen])
            layers, _ = self.layers(table, words[grid.tokens], lengths[chosen])
            vectors[grid.tokens[grid.is_real]] = layers.mean(0).cpu().numpy()[grid.is_real]
        return vectors

    def embed(self, spellings: Sequence[bytes]) -> Tensor:
        """A vector for each word, then for the start and the end of a sentence."""
        width = self.options.char_cnn.max_characters_per_token
        words = [*spellings, [elmo_files.SENTENCE_START], [elmo_files.SENTENCE_END]]
        codes = np.full((len(words), width), elmo_files.PADDING, np.int64)
        for row, word in zip(codes, words, strict=True):
            marked = [elmo_files.WORD_START, *word[: width - 2], elmo_files.WORD_END]
            row[: len(marked)] = marked
        parts = torch.split(send(codes, self._device), _WORDS_AT_ONCE)
        return torch.cat([self._embed_codes(part) for part in parts])

    def layers(
        self, table: Tensor, words: Ints, lengths: Ints, states: Sequence[State] = ()
    ) -> tuple[Tensor, list[State]]:
        """Activations by layer, time step and sentence, and the states that the sentences end in.

        `words` are rows of `table`, by time step and sentence.
        """
        marked = np.pad(words.astype(np.int64), ((1, 1), (0, 0)))
        marked[0], marked[lengths + 1, np.arange(len(lengths))] = len(table) - 2, len(table) - 1
        grid = Grid.of(np.zeros_like(lengths), lengths + 2)
        mirror, is_real = send(grid.mirror, self._device), send(grid.is_real, self._device)
        embedded = table[send(marked, self._device)]
        stack, last_states = [torch.stack([embedded, reverse(embedded, mirror)])], []
        for layer in range(self.options.lstm.n_layers):
            outputs, state = self._run(layer, stack[-1], is_real, states[layer] if states else None)
            is_skipped = layer > 0 and self.options.lstm.use_skip_connections
            stack.append(outputs + stack[-1] if is_skipped else outputs)
            last_states.append(state)
        joined = [torch.cat([onward, reverse(backward, mirror)], -1) for onward, backward in stack]
        return torch.stack(joined)[:, 1:-1], last_states

    def _embed_codes(self, codes: Tensor) -> Tensor:
        cnn, weights = self.options.char_cnn, self._weights
        characters, responses = weights["char_embed"][codes], []
        for number, (width, _) in enumerate(cnn.filters):
            windows = characters.unfold(1, width, 1).transpose(2, 3).flatten(2)
            highest = (windows @ weights[f"CNN/W_cnn_{number}"].flatten(0, 2)).amax(1)
            responses.append(highest + weights[f"CNN/b_cnn_{number}"])
        words = torch.cat(responses, 1)
        words = words.relu() if cnn.activation == "relu" else words.tanh()
        for layer in range(cnn.n_highway):
            gate = self._dense(f"CNN_high_{layer}", "carry", words).sigmoid()
            words = words.lerp(self._dense(f"CNN_high_{layer}", "transform", words).relu(), gate)
        return self._dense("CNN_proj", "proj", words)

    def _dense(self, group: str, part: str, inputs: Tensor) -> Tensor:
        return inputs @ self._weights[f"{group}/W_{part}"] + self._weights[f"{group}/b_{part}"]

    def _run(
        self, layer: int, inputs: Tensor, is_real: Tensor, state: State | None
    ) -> tuple[Tensor, State]:
        """One layer, in both directions at once. torch's LSTM cannot clip, hence the loop."""
        lstm = self.options.lstm
        kernel, bias, projection = (
            torch.stack([self._weights[f"{cell_name(way, layer)}/{name}"] for way in (0, 1)])
            for name in ("W_0", "B", "W_P_0")
        )
        cell, output = state or (inputs.new_zeros(1), torch.zeros_like(inputs[:, 0]))
        outputs = []
        for step, is_word in zip(inputs.unbind(1), is_real[..., None], strict=True):
            gates = torch.baddbmm(bias[:, None], torch.cat([step, output], -1), kernel)
            admit, news, keep, emit = gates.chunk(4, -1)
            # TensorFlow adds 1 to the forget gate, and leaves it out of the stored bias.
            kept = _clip(
                (keep + 1).sigmoid() * cell + admit.sigmoid() * news.tanh(), lstm.cell_clip
            )
            emitted = _clip((emit.sigmoid() * kept.tanh()) @ projection, lstm.proj_clip)
            cell, output = kept.where(is_word, cell), emitted.where(is_word, output)
            outputs.append(output)
        return torch.stack(outputs, 1), (cell, output)


def _clip(values: Tensor, limit: float | None) -> Tensor:
    return values if limit is None else values.clamp(-limit, limit)

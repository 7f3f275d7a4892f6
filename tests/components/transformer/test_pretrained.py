import shutil

import pytest
from safetensors.torch import load_file, save_file

from crmt import CrmtError
from crmt.components.context import TrainingContext
from crmt.components.transformer.pretrained import read_pretrained
from crmt.components.transformer.runs import tuned_encoder
from crmt.components.transformer.settings import EncoderSettings
from tests.tiny_encoder import write_encoder


@pytest.mark.parametrize("old", [False, True])
@pytest.mark.parametrize(("cased", "piece"), [(False, "study"), (True, "Study")])
def test_new_and_old_folders_keep_their_letter_case_and_train(tmp_path, gold, old, cased, piece):
    folder = str(write_encoder(tmp_path / "bert", cased=cased, old=old))
    assert read_pretrained(folder)[1].encode("Study").tokens == ["[CLS]", piece, "[SEP]"]
    settings = EncoderSettings(name=folder, epochs=1, window=32)
    tuned = tuned_encoder(gold, settings, TrainingContext(checkpoints=tmp_path))
    assert {path.suffix for path in tuned.iterdir()} == {".json", ".safetensors"}


def drop_a_layer(folder):
    weights = load_file(folder / "model.safetensors")
    kept = {name: each for name, each in weights.items() if "layer.0.output" not in name}
    save_file(kept, folder / "model.safetensors")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (shutil.rmtree, "cannot get the encoder"),
        (lambda folder: (folder / "config.json").unlink(), "config.json"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"x"), "cannot get the encoder"),
        (lambda folder: (folder / "tokenizer.json").unlink(), "no vocab.txt"),
        (drop_a_layer, "no weights for encoder.layer.0.output"),
    ],
)
def test_an_encoder_that_cannot_be_had_is_an_error(tiny_encoder, tmp_path, damage, message):
    folder = shutil.copytree(tiny_encoder, tmp_path / "bert")
    damage(folder)
    with pytest.raises(CrmtError, match=f"{message}.*--encoder"):
        read_pretrained(str(folder))

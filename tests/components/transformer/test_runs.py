import pytest

from crmt import CrmtError
from crmt.components.context import TrainingContext
from crmt.components.neural.weights import Checkpoint
from crmt.components.transformer.network import Network
from crmt.components.transformer.pieces import Pieces
from crmt.components.transformer.pretrained import read_pretrained
from crmt.components.transformer.runs import tuned_encoder
from crmt.components.transformer.settings import EncoderSettings
from crmt.text.batch import Batch


def test_an_interrupted_run_resumes_and_ends_as_an_unbroken_one(
    gold, tiny_encoder, tmp_path, monkeypatch
):
    settings = EncoderSettings(name=str(tiny_encoder), epochs=2, batch_size=8, window=32)
    unbroken = tuned_encoder(gold, settings, TrainingContext(checkpoints=tmp_path / "unbroken"))
    steps = []

    def stop_at_step_five(checkpoint, step):
        steps.append(step)
        if step == 5:
            checkpoint.save(step)
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "save_if_due", stop_at_step_five)
    context = TrainingContext(checkpoints=tmp_path / "broken")
    with pytest.raises(KeyboardInterrupt):
        tuned_encoder(gold, settings, context)
    resumed = tuned_encoder(gold, settings, context)
    tuned_encoder(gold, settings, context)
    assert steps == list(range(1, max(6, len(steps)) + 1))
    for weights in ("model.safetensors", "heads.safetensors"):
        assert (resumed / weights).read_bytes() == (unbroken / weights).read_bytes()


def test_a_saved_network_answers_as_before_and_names_no_folder(tiny_encoder, tmp_path):
    network = Network(*read_pretrained(str(tiny_encoder)), {"CL": ["CL:1"]}, 32).eval()
    for weights in network.parameters():
        weights.data.normal_(std=0.2).copy_(weights.half())
    pieces = Pieces(Batch(["We counted macrophages."]), network.tokeniser)
    inputs, _ = pieces.inputs(pieces.reading_windows(32))
    (before,) = network(inputs, ["CL"])
    network.save(tmp_path)
    (after,) = Network.load(tmp_path).eval()(inputs, ["CL"])
    assert all(old.equal(new) for old, new in zip(before, after, strict=True))
    assert str(tiny_encoder) not in (tmp_path / "config.json").read_text()


def test_only_dropout_makes_a_network_answer_differently_in_training(tiny_encoder):
    network = Network(*read_pretrained(str(tiny_encoder)), {"CL": ["CL:1"]}, 32).train()
    pieces = Pieces(Batch(["We counted macrophages."]), network.tokeniser)
    inputs, _ = pieces.inputs(pieces.reading_windows(32))
    for dropout in (0, 0.1):
        network.set_dropout(dropout)
        first, second = (network(inputs, ["CL"])[0][0] for _ in range(2))
        assert first.equal(second) == (dropout == 0)


def test_a_window_that_the_encoder_cannot_read_is_refused(gold, tiny_encoder, tmp_path):
    with pytest.raises(CrmtError, match="reads 64 pieces"):
        tuned_encoder(
            gold, EncoderSettings(name=str(tiny_encoder)), TrainingContext(checkpoints=tmp_path)
        )

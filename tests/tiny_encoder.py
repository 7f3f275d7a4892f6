"""A tiny BERT with random weights, whose vocabulary covers the toy corpus."""

import json
import re
import string

from tests.toy_corpus import TRAINING_IDS, toy_article

SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
# Enough for the toy corpus.
QUICK = {
    "epochs": 10,
    "batch_size": 4,
    "window": 32,
    "learning_rate": 0.003,
    "head_learning_rate": 0.02,
}


def write_encoder(folder, *, cased=False, old=False):
    """`old` gives the layout of the first releases: .bin weights, a bare vocab.txt, no type."""
    import torch
    from transformers import BertConfig, BertForPreTraining, BertTokenizer

    text = " ".join(toy_article(each)[0] for each in TRAINING_IDS)
    letters = string.ascii_letters if cased else string.ascii_lowercase
    words = sorted(set(re.findall("[A-Za-z]{2,}", text if cased else text.lower())))
    characters = [*letters, *string.digits]
    pieces = [*SPECIAL, *words, *characters, *string.punctuation, *(f"##{c}" for c in characters)]
    # As in BERT's uncased vocabulary, where this capital has no small form.
    pieces += ["\N{DOUBLE-STRUCK CAPITAL R}", "##\N{DOUBLE-STRUCK CAPITAL R}"]
    config = BertConfig(
        vocab_size=len(pieces),
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=64,
        max_position_embeddings=64,
    )
    torch.manual_seed(0)
    model = BertForPreTraining(config)
    folder.mkdir(parents=True)
    if old:
        torch.save(model.state_dict(), folder / "pytorch_model.bin")
        (folder / "vocab.txt").write_text("\n".join(pieces) + "\n")
        fields = {key: value for key, value in config.to_dict().items() if isinstance(value, int)}
        (folder / "config.json").write_text(json.dumps(fields))
    else:
        model.save_pretrained(folder)
        vocabulary = {piece: number for number, piece in enumerate(pieces)}
        BertTokenizer(vocabulary, do_lower_case=not cased).save_pretrained(folder)
    return folder
